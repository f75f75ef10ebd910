"""The ``Experiment`` behind ``benchmarl run``. It builds a run from this package's parts."""

import multiprocessing
import shutil
from contextlib import closing, nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from benchmarl.algorithms.common import AlgorithmConfig
from benchmarl.environments import Task, TaskClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.experiment.callback import Callback
from benchmarl.models.common import ModelConfig
from benchmarl.utils import seed_everything
from tensordict import TensorDictBase
from torchrl import set_auto_unwrap_transformed_env
from torchrl.envs import EnvBase

from benchmarl_explore import run_folder
from benchmarl_explore.algorithms import QmixPlusConfig, algorithm_name
from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import (
    checkpoints,
    evaluation,
    fitting,
    loop,
    memory,
    randomness,
    state,
    task_keys,
    training,
    validation,
)
from benchmarl_explore.experiment.best_checkpoint import BestCheckpoint
from benchmarl_explore.experiment.collector import Collector, Policy, in_turn, on_device
from benchmarl_explore.experiment.diagnosis import Diagnosis
from benchmarl_explore.experiment.finite import Diverged
from benchmarl_explore.experiment.logs import make_logger
from benchmarl_explore.experiment.run_directory import RunDirectory
from benchmarl_explore.experiment.scores import Scores
from benchmarl_explore.experiment.warm_start import warm_start
from benchmarl_explore.metrics import ExplorationMetrics
from benchmarl_explore.tasks import extend


class ExploreExperiment(Experiment):
    """BenchMARL's ``Experiment`` for any algorithm, with the guarantees of ``docs/runs.md``.

    It takes BenchMARL's arguments, and these:

    Args:
        threads: torch's CPU threads. None leaves them as they are.
        init_from: a run folder, or a checkpoint file, whose policy this run starts from.
        stop_at: end the run once three evaluations in a row have this score.
        folder: the existing run folder to write to. :func:`open_run` sets it.
        read_only: write nothing. Only evaluation is possible.
    """

    config: ExperimentConfig

    def __init__(
        self,
        task: Task | TaskClass,
        algorithm_config: AlgorithmConfig,
        model_config: ModelConfig,
        seed: int,
        config: ExperimentConfig,
        critic_model_config: ModelConfig | None = None,
        callbacks: list[Callback] | None = None,
        *,
        threads: int | None = None,
        init_from: str | Path | None = None,
        stop_at: float | None = None,
        folder: Path | None = None,
        read_only: bool = False,
    ) -> None:
        task = extend(task.get_task() if isinstance(task, Task) else task)
        task, model_config, critic_model_config, config = fitting.fit(
            task, algorithm_config, model_config, critic_model_config, config
        )
        if isinstance(algorithm_config, QmixPlusConfig):
            if not task.supports_discrete_actions():
                algorithm_config = replace(algorithm_config, continuous_actions=True)
            if folder is None and config.restore_file is None:
                algorithm_config.refuse_unused(bool(model_config.is_rnn))
        validation.check_settings(config, algorithm_config, task)
        validation.check_arguments(seed, threads, stop_at, config)
        torch.set_num_threads(threads or torch.get_num_threads())
        config = deepcopy(config)
        if config.exploration_anneal_frames is None:  # Fixed now, so a longer run keeps it.
            config.exploration_anneal_frames = config.get_exploration_anneal_frames(
                algorithm_config.on_policy()
            )
        self.init_from = None if init_from is None else Path(init_from).expanduser().resolve()
        self.directory = RunDirectory(config, folder, read_only)
        callbacks = list(callbacks or [])
        if not any(isinstance(callback, ExplorationMetrics) for callback in callbacks):
            callbacks.insert(0, ExplorationMetrics())
        self.stop_at, self.scores, self.diagnosis = stop_at, Scores(), Diagnosis()
        callbacks += [self.scores, self.diagnosis]
        self.best_checkpoint = BestCheckpoint()
        self._random: dict[str, Any] | None = None
        self._recorded_config = deepcopy(config)
        try:
            super().__init__(
                task, algorithm_config, model_config, seed, config, critic_model_config, callbacks
            )
            if config.restore_file is None:
                self.logger.rewind(0, None)
            if not read_only:
                self.directory.write_record(self, self._recorded_config)
        except BaseException:
            self.directory.abandon()
            raise

    @set_auto_unwrap_transformed_env(True)
    def _setup(self) -> None:
        training.round_batch_up(self.config, self.on_policy)
        self._perform_checks()
        self._set_action_type()
        self.algorithm_name = algorithm_name(self.algorithm_config)
        self.model_name, self.critic_model_name = map(
            _name, (self.model_config, self.critic_model_config)
        )
        self.environment_name, self.task_name = self.task.env_name().lower(), self.task.name.lower()
        self.name, self.folder_name = self.directory.choose(
            f"{self.algorithm_name}_{self.task_name}_{self.model_name}"
        )
        seed_everything(self.seed)
        self._setup_task()
        seed_everything(self.seed)  # Building the test environment may have drawn numbers.
        with validation.building(f"{self.algorithm_name} with the {self.model_name} model"):
            self._setup_algorithm()
        self._setup_collector()
        if self.init_from is not None and self.config.restore_file is None:
            source = self.init_from
            source = source if source.is_file() else checkpoints.latest(run_folder.find_run(source))
            warm_start(self, checkpoints.load(source, mapped=True))
        self.directory.claim(self.on_policy)
        self._setup_logger()
        self._on_setup()

    def _setup_task(self) -> None:
        # In a joblib worker the default is loky, whose children do not share TorchRL's buffers.
        if str(multiprocessing.get_start_method(allow_none=True)).startswith("loky"):
            multiprocessing.set_start_method("spawn", force=True)
        config = self.config
        with nullcontext() if self.directory.existing else task_keys.all_read(self.task):
            if config.evaluation_episodes > memory.ENVS_BUILT_UNCHECKED:
                self.config = replace(config, evaluation_episodes=1)
                super()._setup_task()
                self.config = config
                with closing(self.test_env):
                    memory.check_memory(self)
            super()._setup_task()
        memory.check_memory(self)

    def _setup_collector(self) -> None:
        self.policy = self.algorithm.get_policy_for_collection()
        self.group_policies = dict(zip(self.group_map, self.policy, strict=True))
        devices = self.config.train_device, self.config.sampling_device
        self.actor = on_device(in_turn(self.policy), *devices)
        self.collector = Collector(self.env_func, self.actor, self.task, self.seed)

    def _setup_logger(self) -> None:
        self.logger = make_logger(self)

    @property
    def solved(self) -> bool:
        """Whether the evaluations have reached ``stop_at``."""
        return self.stop_at is not None and self.scores.reached(self.stop_at)

    @property
    def finished(self) -> bool:
        """Whether the run is solved, or every frame has been collected."""
        return self.solved or self.total_frames >= self.config.get_max_n_frames(self.on_policy)

    def run(self, progress: bool = True) -> None:
        """Train to the end. On SIGINT or SIGTERM, save and raise :class:`Interrupted`."""
        if self.directory.read_only:
            raise UserError("This run was opened read-only.")
        try:
            if self._random is None:
                seed_everything(self.seed)
            else:
                randomness.set_state(self._random)
            loop.run(self, progress)
            self.directory.write_summary(self)
        except Diverged:
            self.directory.write_summary(self, diverged=True)
            raise
        finally:
            self.close()

    def play(
        self,
        seed: int,
        frames: list[Any] | None = None,
        policy: Policy | None = None,
        env: EnvBase | None = None,
    ) -> list[TensorDictBase]:
        """Play ``evaluation_episodes`` episodes. Nothing is logged and training is not affected.

        Args:
            seed: decides the episodes.
            frames: receives pictures of the first episode.
            policy: acts in place of the trained one.
            env: stands in for the evaluation environment.
        """
        env = self.test_env if env is None else env
        return evaluation.episodes(self, env, policy or self.actor, seed, frames)

    def _evaluation_loop(self) -> None:
        evaluation.evaluate_and_log(self)

    def evaluate(self) -> list[TensorDictBase]:
        """Play evaluation episodes and return them. The run's results stay as they are."""
        return self.play(randomness.derive(self.seed, self.total_frames, 1))

    def state_dict(self) -> dict[str, Any]:
        """Everything that :meth:`load_state_dict` needs to carry on exactly."""
        captured = state.capture(self)
        self._on_state_dict(captured)
        return captured

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the state of :meth:`state_dict`."""
        state.restore(self, state_dict, policy_only=self.directory.read_only)
        self._random = state_dict["random"]
        self._on_load_state_dict(state_dict)

    def _save_experiment(self) -> None:
        self.logger.flush()  # A resumed run does not log these rows again.
        checkpoints.save(
            self.state_dict(), self.folder_name, self.total_frames, self.config.keep_checkpoints_num
        )
        self.directory.write_summary(self)

    def _load_experiment(self) -> "ExploreExperiment":
        self.load_state_dict(checkpoints.load(Path(self.config.restore_file), mapped=True))
        return self

    def close(self) -> None:
        """Release the environments, the loggers and the folder."""
        self.collector.shutdown()
        self.test_env.close(raise_if_closed=False)
        self.logger.finish()
        if self.config.buffer_device == "disk":
            for group in self.group_map:
                shutil.rmtree(self.folder_name / f"buffer_{group}", ignore_errors=True)
        self.directory.release()


def _name(config: ModelConfig) -> str:
    return str(config.associated_class().__name__.lower())
