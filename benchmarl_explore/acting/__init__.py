"""How a team chooses its actions while it collects experience."""

from benchmarl_explore.acting.explorers import EpisodeRule, ExplorerRule, StepRule

__all__ = ["EpisodeRule", "ExplorerRule", "StepRule"]
