"""The BenchMARL ``Algorithm`` behind every config of this package."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarl.algorithms.common import Algorithm
from benchmarl.experiment.callback import Callback
from tensordict import TensorDictBase
from torchrl.data import Composite, Unbounded
from torchrl.envs import EnvBase, TensorDictPrimer, Transform, TransformedEnv

from benchmarl_explore import migration
from benchmarl_explore.acting.policy import TeamPolicy
from benchmarl_explore.algorithms.group import GroupLearner
from benchmarl_explore.algorithms.settings import LearnerSettings
from benchmarl_explore.data.layout import TeamLayout, action_space
from benchmarl_explore.errors import require
from benchmarl_explore.metrics import ExplorationMetrics
from benchmarl_explore.objectives.compilation import has_compiler, worth_compiling
from benchmarl_explore.objectives.trainer import Trainer
from benchmarl_explore.replay import Replay
from benchmarl_explore.tasks import ExploreTask, extend


class RestoreRates(Callback):
    """Sets the policies' rates from the statistics that a checkpoint has brought back."""

    def on_load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """See the class."""
        for group in self.experiment.algorithm.groups.values():
            group.update_rates()


class TeamLearner(Algorithm):
    """Value decomposition with optional bonuses. Each agent group learns on its own."""

    def __init__(self, settings: LearnerSettings, experiment: Any) -> None:
        settings.validate()
        super().__init__(experiment)
        experiment.algorithm_name = settings.name
        self.has_rnn = True  # Makes BenchMARL keep the time axis, which the replay needs.
        self.task = extend(experiment.task)
        self.groups = {
            group: GroupLearner(settings, experiment, self._layout(group, settings))
            for group in self.group_map
        }
        self._choose_compilation(settings.compile)
        migration.upgrade_stock_checkpoints(experiment)
        self._transforms: dict[str, list[Transform]] = {}
        # The policies play the random frames, since BenchMARL's collector would ignore masks.
        experiment.config = replace(experiment.config, off_policy_init_random_frames=0)
        for kind in (ExplorationMetrics, RestoreRates):
            if not any(isinstance(callback, kind) for callback in experiment.callbacks):
                callback = kind()
                callback.experiment = experiment
                experiment.callbacks = [*experiment.callbacks, callback]

    def _layout(self, group: str, settings: LearnerSettings) -> TeamLayout:
        env, names, factors = self.experiment.test_env, None, None
        if isinstance(self.task, ExploreTask):
            names = self.task.feature_names(env)
            factors = self.task.action_factors(env).get(group) if settings.factor_actions else None
        actions = action_space(
            self.action_spec[group, "action"], group, factors, settings.action_bins
        )
        specs = (self.observation_spec, self.action_spec, self.state_spec, self.action_mask_spec)
        return TeamLayout(group, *specs, actions, names, settings.max_state_features)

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
        if self.task is not self.experiment.task:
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
