"""Loss modules: the team Q loss, and the two ways in which a bonus enters it."""
