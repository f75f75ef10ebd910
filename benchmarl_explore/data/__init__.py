"""What a team sees and does, as bare tensors, and running statistics of it."""
