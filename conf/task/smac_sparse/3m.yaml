map_name: 3m
difficulty: "7"
