"""Intrinsic rewards, and the ways to weight and combine them."""

from benchmarl_explore.bonuses.base import Bonus
from benchmarl_explore.bonuses.causal import CausalWeighting
from benchmarl_explore.bonuses.counts import SubspaceCount
from benchmarl_explore.bonuses.dynamics import Cooperation, InformationGain
from benchmarl_explore.bonuses.novelty import FeatureNovelty
from benchmarl_explore.bonuses.rnd import RandomDistillation
from benchmarl_explore.data.transitions import Team, TransitionKeys, Transitions

__all__ = [
    "Bonus",
    "CausalWeighting",
    "Cooperation",
    "FeatureNovelty",
    "InformationGain",
    "RandomDistillation",
    "SubspaceCount",
    "Team",
    "TransitionKeys",
    "Transitions",
]
