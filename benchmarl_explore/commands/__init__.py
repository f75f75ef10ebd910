"""What each subcommand of ``benchmarl`` does."""
