"""What a team sees and does, as bare tensors, and the replay that stores it."""
