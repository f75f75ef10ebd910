map_name: 6h_vs_8z
difficulty: "7"
