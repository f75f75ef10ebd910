"""What an algorithm has to find out for itself as a member of BenchMARL's ensemble."""

from typing import Any

from benchmarl.algorithms import EnsembleAlgorithmConfig
from benchmarl.algorithms.common import AlgorithmConfig


def algorithm_name(config: AlgorithmConfig) -> str:
    """The key of an algorithm in results files, such as ``mappo+tmae``."""
    stock = config.associated_class().__name__.lower()
    if isinstance(config, EnsembleAlgorithmConfig):
        members = config.algorithm_configs_map.values()
        named = any(hasattr(member, "full_name") for member in members)
        return "_".join(["ensemble", *map(algorithm_name, members)]) if named else stock
    return str(getattr(config, "full_name", None) or getattr(config, "name", None) or stock)


def groups_of(config: object, experiment: Any) -> list[str]:
    """The groups that ``config`` trains: all of them, or those that an ensemble gives it."""
    members = getattr(experiment.algorithm_config, "algorithm_configs_map", None)
    return [group for group in experiment.group_map if not members or members[group] is config]
