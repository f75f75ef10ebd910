# EECE, Tables 4 and 6.
ensemble_hidden: [128, 128]
beta: 0.2
bonus_scale: 0.5 # See eece_no_dp.
