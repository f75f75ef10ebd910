map_name: MMM2
difficulty: "7"
