"""The Hydra configs, shipped as ``benchmarl_explore.conf``."""
