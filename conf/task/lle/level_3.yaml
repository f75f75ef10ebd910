max_steps: 78 # Half the cells of the map.
