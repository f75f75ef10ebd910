map_name: 3s5z_vs_3s6z
difficulty: "7"
