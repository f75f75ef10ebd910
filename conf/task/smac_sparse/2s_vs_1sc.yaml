map_name: 2s_vs_1sc
difficulty: "7"
