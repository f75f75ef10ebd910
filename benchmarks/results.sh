#!/usr/bin/env bash
# Repeats the runs behind docs/results.md into the folder $1, in about four hours on two cores.
# It uses today's code, which gives the rows of an earlier scout other figures.
# `python benchmarks/results.py $1` then stores them and rewrites the tables. Football needs its engine.
set -euo pipefail
out=$(realpath -m "${1:?usage: benchmarks/results.sh FOLDER}")
cd "$(dirname "$0")"
one=seed=100 two=seed=100,101 three=seed=100,101,102 five=seed=100,101,102,103,104
check=seed=200,201,202
grids=task=grid/push_box,grid/pass,grid/secret_room
room=task=grid/secret_room
sweep() { benchmarl run -m "hydra.sweep.dir=$out/$1" "${@:2}"; }

sweep grids $grids algorithm=tmae,rnd,qmix_plus $five
sweep scout task=grid/push_box,grid/secret_room,smax/3m algorithm=scout $check
sweep scout_pass task=grid/pass algorithm=scout $five
sweep rooms task=grid/rooms algorithm=scout $check \
    task.twist=plain,toll,decoy,drip,exit,pit,tv,shuffled,three,slip,delay,stages,fog
sweep grids_eece $grids algorithm=eece $five
sweep grids_vdn $grids algorithm=vdn $three
sweep push_box_qmix task=grid/push_box algorithm=qmix $five
sweep rooms_qmix task=grid/pass,grid/secret_room algorithm=qmix $three
sweep noise task=custom/torchrl task.factory=noisy_grid:make task.max_steps=300 experiment=grid \
    algorithm=scout $one

sweep battles task=smax/3m,smax/2s3z algorithm=tmae,qmix_plus $three
sweep scout_2s3z task=smax/2s3z algorithm=scout $three
sweep 3m task=smax/3m algorithm=eece,rnd,qmix,vdn $three
sweep 2s3z task=smax/2s3z algorithm=eece,rnd,qmix,vdn $one
for name in scout qmix_plus; do
    sweep 3m_${name}_units task=smax/3m algorithm=$name algorithm.name=${name}_units \
        model=layers/units experiment.max_n_frames=400_000 $three
done
sweep 5m task=smax/5m_vs_6m algorithm=scout,qmix_plus $three
sweep 5m_tmae task=smax/5m_vs_6m algorithm=tmae experiment.max_n_frames=1_000_000 $three

sweep dispersion task=vmas/dispersion algorithm=tmae,rnd,qmix,vdn $one
sweep dispersion_scout task=vmas/dispersion algorithm=scout $three
sweep dispersion_plus task=vmas/dispersion algorithm=qmix_plus $five
sweep dispersion_eece task=vmas/dispersion algorithm=eece $three,103
spread=(task=pettingzoo/simple_spread experiment.max_n_frames=160_000)
sweep spread "${spread[@]}" algorithm=eece,qmix_plus $three
sweep spread_bonus "${spread[@]}" algorithm=scout,tmae seed=200
sweep spread_stock "${spread[@]}" algorithm=qmix,vdn $one
foraging=(task=lbf/8x8_2p_2f_coop experiment.max_n_frames=300_000)
sweep foraging "${foraging[@]}" algorithm=scout,eece,qmix_plus $three
sweep foraging_stock "${foraging[@]}" algorithm=qmix,vdn $two
sweep foraging_rest "${foraging[@]}" algorithm=tmae,rnd $one

sweep tmae_ablations task=grid/push_box algorithm=tmae_no_weight,tmae_no_counterfactual $three
sweep eece_ablations task=grid/push_box \
    algorithm=eece_no_ee,eece_no_ce,eece_no_dw,eece_no_dp,eece_no_s $two
sweep eece_exact task=smax/3m algorithm=eece algorithm.name=eece_exact \
    algorithm.cache_cooperation=false $two
sweep eece_counts $room algorithm=tmae algorithm.name=eece_counts algorithm.dual_policy=true \
    algorithm.weighting=null $two
sweep eece_bold $room algorithm=eece algorithm.name=eece_bold \
    algorithm.explorer.{beta=0.95,beta_min=0.95,temperature=0.1,n_steps=3,gamma=0.95} $two

benchmarl evaluate "$out/scout/3" --gif "$out/secret_room.gif" # scout on secret_room
sweep football task=grf/academy_3_vs_1_with_keeper algorithm=scout,qmix_plus \
    experiment.max_n_frames=32_000 $one
