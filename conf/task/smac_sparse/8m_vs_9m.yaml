map_name: 8m_vs_9m
difficulty: "7"
