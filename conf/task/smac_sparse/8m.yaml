map_name: 8m
difficulty: "7"
