map_name: 1c3s5z
difficulty: "7"
