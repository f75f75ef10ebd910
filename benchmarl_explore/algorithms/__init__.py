"""BenchMARL algorithms: configs, and the wiring of the parts that they choose."""

from benchmarl_explore.algorithms.configs import (
    SCHEMAS,
    EeceConfig,
    QmixPlusConfig,
    ScoutConfig,
    TmaeConfig,
    VdnPlusConfig,
)
from benchmarl_explore.algorithms.learner import TeamLearner

__all__ = [
    "SCHEMAS",
    "EeceConfig",
    "QmixPlusConfig",
    "ScoutConfig",
    "TeamLearner",
    "TmaeConfig",
    "VdnPlusConfig",
]
