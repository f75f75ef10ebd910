"""The learner's replay: storage, windows of consecutive rows, and the rules for drawing them."""

from benchmarl_explore.replay.buffer import Replay, Sampling, Windows
from benchmarl_explore.replay.samplers import FrontierSampler, Pool, Sampler
from benchmarl_explore.replay.storage import Storage, StoredRows

__all__ = [
    "FrontierSampler",
    "Pool",
    "Replay",
    "Sampler",
    "Sampling",
    "Storage",
    "StoredRows",
    "Windows",
]
