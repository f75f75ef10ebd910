"""Exploration for cooperative multi-agent reinforcement learning, as a BenchMARL plugin."""

from benchmarl_explore.algorithms import (
    CdsConfig,
    EeceConfig,
    EmcConfig,
    FoxConfig,
    IcesConfig,
    QmixPlusConfig,
    QplexConfig,
    ScoutConfig,
    SmmaeConfig,
    TmaeConfig,
    VdnPlusConfig,
    with_bonus,
)
from benchmarl_explore.bonuses import Bonus, CausalWeighting, Team, Transitions
from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import ExploreExperiment, load_policy, open_run
from benchmarl_explore.metrics import ExplorationMetrics
from benchmarl_explore.networks.units import UnitsConfig
from benchmarl_explore.presets import algorithm_preset, experiment_preset, model_preset
from benchmarl_explore.registration import register
from benchmarl_explore.tasks import GridTask

register()

__all__ = [
    "Bonus",
    "CausalWeighting",
    "CdsConfig",
    "EeceConfig",
    "EmcConfig",
    "ExplorationMetrics",
    "ExploreExperiment",
    "FoxConfig",
    "GridTask",
    "IcesConfig",
    "QmixPlusConfig",
    "QplexConfig",
    "ScoutConfig",
    "SmmaeConfig",
    "Team",
    "TmaeConfig",
    "Transitions",
    "UnitsConfig",
    "UserError",
    "VdnPlusConfig",
    "algorithm_preset",
    "experiment_preset",
    "load_policy",
    "model_preset",
    "open_run",
    "with_bonus",
]
