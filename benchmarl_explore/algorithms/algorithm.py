"""The BenchMARL ``Algorithm`` behind every config of this package."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarl.algorithms import EnsembleAlgorithmConfig
from benchmarl.algorithms.common import Algorithm
from benchmarl.experiment.callback import Callback
from tensordict import TensorDictBase
from torchrl.data import Composite, Unbounded
from torchrl.envs import EnvBase, TensorDictPrimer, Transform, TransformedEnv

from benchmarl_explore import migration
from benchmarl_explore.acting.policy import TeamPolicy
from benchmarl_explore.algorithms.ensembles import algorithm_name, groups_of
from benchmarl_explore.algorithms.group import GroupLearner
from benchmarl_explore.algorithms.settings import LearnerSettings
from benchmarl_explore.data.layout import TeamLayout, action_space
from benchmarl_explore.errors import require
from benchmarl_explore.metrics import ExplorationMetrics
from benchmarl_explore.objectives.compilation import has_compiler, worth_compiling
from benchmarl_explore.objectives.trainer import Trainer
from benchmarl_explore.replay import Replay
from benchmarl_explore.tasks import ExploreTask, extend


def team_layout(experiment: Any, group: str, settings: LearnerSettings) -> TeamLayout:
    """Where a group's data is, with the feature names and action factors that its task gives."""
    task, env, names, factors = extend(experiment.task), experiment.test_env, None, None
    if isinstance(task, ExploreTask):
        names = task.feature_names(env)
        factors = task.action_factors(env).get(group) if settings.factor_actions else None
    spec = experiment.action_spec
    actions = action_space(spec[group, "action"], group, factors, settings.action_bins)
    specs = (experiment.observation_spec, spec, experiment.state_spec, experiment.action_mask_spec)
    return TeamLayout(group, *specs, actions, names, settings.max_state_features)


def add_callbacks(experiment: Any, hooks: Callback) -> None:
    """Add an algorithm's ``hooks``, and the measures of exploration if they are missing."""
    measured = any(isinstance(callback, ExplorationMetrics) for callback in experiment.callbacks)
    for callback in [hooks] if measured else [ExplorationMetrics(), hooks]:
        callback.experiment = experiment
        experiment.callbacks = [*experiment.callbacks, callback]


class LearnerHooks(Callback):
    """What a :class:`TeamLearner` does at moments that only callbacks hear of."""

    def __init__(self, learner: "TeamLearner") -> None:
        super().__init__()
        self.learner = learner

    def on_setup(self) -> None:
        """Put in the learner's replays, for which an ensemble does not ask its members."""
        experiment = self.experiment
        if experiment.algorithm is not self.learner:
            for group in self.learner.groups:
                transforms = experiment.task.get_replay_buffer_transforms(
                    experiment.test_env, group
                )
                experiment.replay_buffers[group] = self.learner.get_replay_buffer(group, transforms)

    def on_load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Set the policies' rates from the statistics that a checkpoint has brought back."""
        for group in self.learner.groups.values():
            group.update_rates()


def _learners(experiment: Any) -> list["TeamLearner"]:
    return [hooks.learner for hooks in experiment.callbacks if isinstance(hooks, LearnerHooks)]


class TeamLearner(Algorithm):
    """Value decomposition with optional bonuses. Each agent group learns on its own."""

    def __init__(self, settings: LearnerSettings, experiment: Any) -> None:
        settings.validate()
        super().__init__(experiment)
        experiment.algorithm_name = algorithm_name(experiment.algorithm_config)
        self.has_rnn = True  # Makes BenchMARL keep the time axis, which the replay needs.
        self.settings = settings
        self.task = extend(experiment.task)
        self.adds_signals = self.task is not experiment.task and not _learners(experiment)
        self.groups = {
            group: GroupLearner(settings, experiment, team_layout(experiment, group, settings))
            for group in groups_of(settings, experiment)
        }
        self._choose_compilation(settings.compile)
        self._transforms: dict[str, list[Transform]] = {}
        if isinstance(experiment.algorithm_config, EnsembleAlgorithmConfig):
            self._join_ensemble(experiment)
        else:
            migration.upgrade_stock_checkpoints(experiment)
        # The policies play the random frames, since BenchMARL's collector would ignore masks.
        experiment.config = replace(experiment.config, off_policy_init_random_frames=0)
        add_callbacks(experiment, LearnerHooks(self))

    @classmethod
    def of(cls, settings: LearnerSettings, experiment: Any) -> "TeamLearner":
        """The learner for ``settings``. An ensemble asks once for each group that has them."""
        built = (learner for learner in _learners(experiment) if learner.settings is settings)
        return next(built, None) or cls(settings, experiment)

    def _join_ensemble(self, experiment: Any) -> None:
        """Prepare the environments, which an ensemble does not ask of its members."""
        frames = experiment.config.off_policy_init_random_frames
        require(not frames, "experiment.off_policy_init_random_frames", frames, "0 in an ensemble")
        experiment.test_env = self._prepare_env(lambda: experiment.test_env)
        experiment.env_func = self.process_env_fun(experiment.env_func)

    def _choose_compilation(self, setting: bool | None) -> None:
        config = self.experiment_config
        possible = has_compiler() or config.restore_file is not None
        require(possible or not setting, "algorithm.compile", True, "false without a C++ compiler")
        batches = config.get_max_n_frames(False) / config.off_policy_collected_frames_per_batch
        for group in self.groups.values():
            learners = group.trainer.learners.values()
            updates = batches * config.off_policy_n_optimizer_steps * len(learners)
            for learner in learners:
                worth = worth_compiling(learner.update, updates)
                learner.compiled = worth if setting is None else setting

    @property
    def compiled(self) -> bool:
        """Whether any update runs as compiled code."""
        trainers = (group.trainer for group in self.groups.values())
        return any(q.compiled for trainer in trainers for q in trainer.learners.values())

    def memory_spec(self, explorer: bool) -> Composite:
        """What the policies carry from step to step, with or without the explorers' part."""
        spec = Composite(device=self.experiment_config.sampling_device)
        for name, group in self.groups.items():
            layout, policy = group.layout, group.policy
            sizes = {layout.memory_key: policy.memory_size}
            if explorer and policy.explorer is not None:
                sizes[layout.explorer_key] = policy.explorer.memory_size
            spec[name] = Composite(shape=(layout.n_agents,))
            for key, size in sizes.items():
                spec[key] = Unbounded((layout.n_agents, size), device=spec.device)
        return spec

    def process_env_fun(self, env_fun: Callable[[], EnvBase]) -> Callable[[], EnvBase]:
        """Give the environment the policies' memory, and a stock task its missing signals."""
        return partial(self._prepare_env, env_fun)

    def _prepare_env(self, env_fun: Callable[[], EnvBase]) -> EnvBase:
        env = env_fun()
        memory = self.memory_spec(explorer=env is not self.experiment.test_env)
        env = env if isinstance(env, TransformedEnv) else TransformedEnv(env)
        if self.adds_signals:
            for transform in self.task.get_env_transforms(env):
                env.append_transform(transform)
        env.append_transform(TensorDictPrimer(memory, reset_key="_reset", expand_specs=True))
        return env.set_spec_lock_()  # TorchRL caches what it derives from locked specs only.

    def get_replay_buffer(self, group: str, transforms: list[Transform] | None = None) -> Replay:
        """The group's replay. The task's ``transforms`` are applied before storing."""
        self._transforms[group] = transforms or []
        return self.groups[group].trainer.replay

    def process_batch(self, group: str, batch: TensorDictBase) -> TensorDictBase:
        """Let the group observe and store a collected batch. Nothing is left to return."""
        for transform in self._transforms[group]:
            batch = transform(transform.inv(batch.copy()))
        logs = self.groups[group].observe(batch)
        named = {f"train/{group}/{name}": value for name, value in logs.items()}
        self.experiment.logger.log(named, step=self.experiment.n_iters_performed)
        return batch.empty()

    def _get_loss(
        self, group: str, policy_for_loss: TeamPolicy, continuous: bool
    ) -> tuple[Trainer, bool]:
        return self.groups[group].trainer, False  # The update moves the target networks itself,

    def _get_parameters(self, group: str, loss: Trainer) -> dict[str, Any]:
        return {}  # and takes Adam's step.

    def _get_policy_for_loss(self, group: str, model_config: Any, continuous: bool) -> TeamPolicy:
        return self.groups[group].policy

    def _get_policy_for_collection(
        self, policy_for_loss: TeamPolicy, group: str, continuous: bool
    ) -> TeamPolicy:
        return policy_for_loss
