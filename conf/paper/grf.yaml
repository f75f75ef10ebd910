# EECE, Tables 4 and 6.
ensemble_hidden: [128, 128]
beta: 0.2
