"""An ``Experiment`` that loses nothing. All use of BenchMARL's private methods is in here."""

from benchmarl_explore.experiment.experiment import ExploreExperiment
from benchmarl_explore.experiment.loop import Interrupted
from benchmarl_explore.experiment.policy import load_policy
from benchmarl_explore.experiment.reopen import open_run

__all__ = ["ExploreExperiment", "Interrupted", "load_policy", "open_run"]
