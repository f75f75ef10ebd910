# Pays, and ends, when both agents have swapped sides.
max_steps: 400 # Crossing takes about 175 steps at top speed, more than the stock task's 100.
mirror_passage: false
observe_rel_pos: false
done_on_completion: true
final_reward: 1.0
pos_shaping_factor: 0.0
