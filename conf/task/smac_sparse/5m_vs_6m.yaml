map_name: 5m_vs_6m
difficulty: "7"
