"""BenchMARL algorithms: configs, and the wiring of the parts that they choose."""

from benchmarl_explore.algorithms.algorithm import TeamLearner
from benchmarl_explore.algorithms.configs import (
    SCHEMAS,
    EeceConfig,
    QmixPlusConfig,
    ScoutConfig,
    TmaeConfig,
    VdnPlusConfig,
)

__all__ = [
    "SCHEMAS",
    "EeceConfig",
    "QmixPlusConfig",
    "ScoutConfig",
    "TeamLearner",
    "TmaeConfig",
    "VdnPlusConfig",
]
