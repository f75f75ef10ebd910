"""An experiment's environments and specs, without a learner or a run folder."""

from dataclasses import replace

from benchmarl.algorithms.common import AlgorithmConfig
from benchmarl.environments import TaskClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models.common import ModelConfig
from torchrl import set_auto_unwrap_transformed_env

from benchmarl_explore.experiment import fitting
from benchmarl_explore.tasks import extend


class Inspection(Experiment):
    """What BenchMARL's ``Experiment`` knows once it has set up its task. It cannot run."""

    config: ExperimentConfig

    def __init__(
        self,
        task: TaskClass,
        algorithm_config: AlgorithmConfig,
        model_config: ModelConfig,
        seed: int,
        config: ExperimentConfig,
    ) -> None:
        task, model, _, config = fitting.fit(
            extend(task), algorithm_config, model_config, None, config
        )
        super().__init__(task, algorithm_config, model, seed, replace(config, restore_file=None))

    @set_auto_unwrap_transformed_env(True)
    def _setup(self) -> None:
        self.continuous_actions = not self.task.supports_discrete_actions()
        config = self.config
        self.config = replace(config, evaluation_episodes=1)
        self._setup_task()
        self.config = config
