"""How rewards become gradients: the TD loss, the update, and the trainer that runs them."""
