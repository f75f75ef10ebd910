# EECE, Tables 4 and 6.
ensemble_hidden: [256, 256]
beta: 0.1
