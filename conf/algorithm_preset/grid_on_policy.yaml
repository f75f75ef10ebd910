# What mappo and ippo change in their own settings on the grids.
# At BenchMARL's 0, a continuous policy narrows until one update wrecks it. At 0.01 it finds less.
entropy_coef: 0.002
