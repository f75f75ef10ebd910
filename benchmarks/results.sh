#!/usr/bin/env bash
# Repeats the runs behind docs/results.md into the folder $1, in about an hour and a half on two cores.
set -euo pipefail
out=${1:?usage: benchmarks/results.sh FOLDER}
three=seed=100,101,102
five=$three,103,104
sweep() { benchmarl run -m "hydra.sweep.dir=$out/$1" "${@:2}"; }

sweep push_box task=grid/push_box algorithm=tmae,qmix_plus,qmix $five
sweep push_box_eece task=grid/push_box algorithm=eece $three
sweep rooms task=grid/pass,grid/secret_room algorithm=eece,qmix_plus $three
sweep dispersion task=vmas/dispersion algorithm=qmix_plus $five
sweep dispersion_eece task=vmas/dispersion algorithm=eece $three,103
sweep 3m task=smax/3m algorithm=eece,tmae,qmix_plus $three
sweep 3m_exact task=smax/3m algorithm=eece algorithm.name=eece_exact \
    algorithm.cache_cooperation=false seed=100,101
benchmarl report "$out" --out "$out/report"
