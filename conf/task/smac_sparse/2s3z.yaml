map_name: 2s3z
difficulty: "7"
