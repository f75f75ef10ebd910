"""The ``Experiment`` behind ``benchmarl run``."""

import math
import multiprocessing
import shutil
import time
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
from torchrl.envs import EnvBase, ExplorationType, set_exploration_type

from benchmarl_explore import run_folder
from benchmarl_explore.algorithms import QmixPlusConfig, algorithm_name
from benchmarl_explore.errors import UserError, require
from benchmarl_explore.experiment import (
    checkpoints,
    evaluation,
    finite,
    fitting,
    memory,
    randomness,
    signals,
    state,
    task_keys,
    training,
    validation,
)
from benchmarl_explore.experiment.collector import Collector, Policy, in_turn, on_device
from benchmarl_explore.experiment.diagnosis import Diagnosis
from benchmarl_explore.experiment.logs import make_logger
from benchmarl_explore.experiment.progress import Progress
from benchmarl_explore.experiment.run_directory import RunDirectory
from benchmarl_explore.experiment.scores import Scores
from benchmarl_explore.experiment.warm_start import warm_start
from benchmarl_explore.metrics import ExplorationMetrics
from benchmarl_explore.tasks import extend


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after it had saved a checkpoint."""

    def __init__(self, number: int, folder: Path) -> None:
        super().__init__(number, folder)
        self.number = number
        self.folder = folder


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
        require(0 <= seed < 2**32, "seed", seed, "between 0 and 2**32")
        require(threads is None or threads > 0, "threads", threads, "positive")
        if stop_at is not None:
            number = isinstance(stop_at, int | float) and math.isfinite(stop_at)
            require(number, "stop_at", stop_at, "a score, such as 0.95")
            require(config.evaluation, "stop_at", stop_at, "null with experiment.evaluation=false")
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
        self._best: list[float] | None = None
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
            total = self.config.get_max_n_frames(self.on_policy)
            bar = Progress(self.algorithm_name, self.total_frames, total, progress)
            with bar, training.tuned_process(), signals.deferred() as received:
                while not self.finished:
                    self._iteration(received)
                    bar.show(self.total_frames, self.logger.latest, self.group_map)
            self.directory.write_summary(self)
        finally:
            self.close()

    def _iteration(self, received: list[int]) -> None:
        config, before, start = self.config, self.total_frames, time.perf_counter()
        try:
            timers = training.collect_and_learn(self)
        except Exception as error:
            # Ctrl-C also reaches simulators in other processes, and collection then fails.
            if not received or self.total_frames > before:
                raise
            self._save_experiment()
            raise Interrupted(received[0], self.folder_name) from error

        def due(interval: int) -> bool:
            return interval > 0 and self.total_frames // interval > before // interval

        evaluating = config.evaluation and (
            not before or self.finished or due(config.evaluation_interval)
        )
        if evaluating:
            self._evaluation_loop()
        timers["iteration_time"] = time.perf_counter() - start
        self.total_time += timers["iteration_time"]
        logs = {f"timers/{name}": value for name, value in timers.items()} | {
            "timers/total_time": self.total_time,
            "counters/current_frames": self.total_frames - before,
            "counters/total_frames": self.total_frames,
            "counters/iter": self.n_iters_performed,
        }
        self.logger.log(logs, step=self.n_iters_performed)
        self.logger.commit()
        self.n_iters_performed += 1
        if evaluating and (config.checkpoint_interval or config.checkpoint_at_end):
            self._save_if_best()
        number = received[0] if received else None
        if (
            number
            or due(config.checkpoint_interval)
            or (self.finished and config.checkpoint_at_end)
        ):
            self._save_experiment()
        elif evaluating:
            self.directory.write_summary(self)
        if number:
            raise Interrupted(number, self.folder_name)

    @torch.no_grad()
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
        greedy = self.config.evaluation_deterministic_actions
        watch = None if frames is None else evaluation.camera(self, env, frames)
        episodes: list[TensorDictBase] = []
        with (
            randomness.isolated(seed),
            set_exploration_type(
                ExplorationType.DETERMINISTIC if greedy else ExplorationType.RANDOM
            ),
        ):
            randomness.seed_env(env, seed)
            while len(episodes) < self.config.evaluation_episodes:
                episodes += evaluation.play(
                    env, policy or self.actor, self.max_steps, None if episodes else watch
                )
        return episodes

    def _evaluation_loop(self) -> None:
        start, step = time.perf_counter(), self.n_iters_performed
        frames: list[Any] | None = (
            [] if self.config.render and self.task.has_render(self.test_env) else None
        )
        seed = randomness.derive(
            self.seed, 0 if self.config.evaluation_static else self.total_frames, 1
        )
        episodes = self.play(seed, frames)
        for episode in episodes:
            finite.check_rewards(episode, self.group_map, self.total_frames)
        self.logger.log({"timers/evaluation_time": time.perf_counter() - start}, step=step)
        with randomness.isolated(seed):
            if frames:
                self.logger.log_frames(frames, self.total_frames)
            self.logger.log_evaluation(episodes, self.total_frames, step)
            self._on_evaluation_end(episodes)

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

    def _save_if_best(self) -> None:
        path, config = self.folder_name / run_folder.BEST, self.config
        if self._best is None and path.is_file():  # It may be newer than the last checkpoint.
            self._best = checkpoints.load(path)["scores"][-1]
        if self._best is None or self.scores.history[-1] > self._best:
            self.config = replace(config, exclude_buffer_from_checkpoint=True)
            try:
                checkpoints.write(self.state_dict(), path, self.folder_name)
            finally:
                self.config = config
            self._best = self.scores.history[-1]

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
