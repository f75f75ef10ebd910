# What mappo and ippo change in their own settings on the grids.
# At BenchMARL's 0, a continuous policy narrows until one update wrecks it.
entropy_coef: 0.002
