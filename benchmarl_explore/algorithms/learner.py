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

from benchmarl_explore.algorithms.group import GroupLearner
from benchmarl_explore.algorithms.settings import LearnerSettings
from benchmarl_explore.data.layout import HIDDEN, TeamLayout
from benchmarl_explore.data.replay import TeamReplay
from benchmarl_explore.metrics import ExplorationMetrics
from benchmarl_explore.modules.policy import TeamPolicy
from benchmarl_explore.objectives.learner import TaskLoss
from benchmarl_explore.objectives.rounds import Rounds
from benchmarl_explore.objectives.step import QStep
from benchmarl_explore.objectives.targets import TargetUpdater
from benchmarl_explore.tasks import ExploreTask, extend


class LossMetrics(Callback):
    """Logs what the losses report after each round of updates."""

    def on_train_end(self, training_td: TensorDictBase, group: str) -> None:
        """Log the group's bonuses."""
        self.experiment.algorithm.log(group, self.experiment.losses[group].metrics())


class TeamLearner(Algorithm):
    """Value decomposition with optional bonuses. Each agent group learns on its own."""

    def __init__(
        self,
        settings: LearnerSettings,
        experiment: Any,
        group_class: type[GroupLearner] = GroupLearner,
    ) -> None:
        settings.validate()
        super().__init__(experiment)
        experiment.algorithm_name = settings.name
        self.has_rnn = True  # Makes BenchMARL keep the time axis, which the replay needs.
        self.task = extend(experiment.task)
        ours = isinstance(self.task, ExploreTask)
        names = self.task.feature_names(experiment.test_env) if ours else None
        specs = (self.observation_spec, self.action_spec, self.state_spec, self.action_mask_spec)
        self.groups = {
            group: group_class(settings, experiment, TeamLayout(group, *specs, names))
            for group in self.group_map
        }
        self._transforms: dict[str, list[Transform]] = {}
        self._updaters: dict[str, TargetUpdater] = {}
        # The policies play the random frames, since BenchMARL's collector would ignore masks.
        experiment.config = replace(experiment.config, off_policy_init_random_frames=0)
        for kind in (ExplorationMetrics, LossMetrics):
            if not any(isinstance(callback, kind) for callback in experiment.callbacks):
                callback = kind()
                callback.experiment = experiment
                experiment.callbacks = [*experiment.callbacks, callback]

    def log(self, group: str, values: dict[str, float]) -> None:
        """Send ``values`` to the experiment's loggers."""
        named = {f"train/{group}/{name}": value for name, value in values.items()}
        self.experiment.logger.log(named, step=self.experiment.n_iters_performed)

    def memory_spec(self, explorer: bool) -> Composite:
        """What the policies carry from step to step, with or without the explorers' part."""
        spec = Composite(device=self.experiment_config.sampling_device)
        for name, group in self.groups.items():
            layout, policy = group.layout, group.policy
            sizes = {layout.memory_key: HIDDEN + policy.agents.body.hidden_size}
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

    def get_replay_buffer(
        self, group: str, transforms: list[Transform] | None = None
    ) -> TeamReplay:
        """The group's replay. The task's ``transforms`` are applied before storing."""
        self._transforms[group] = transforms or []
        return self.groups[group].replay

    def process_batch(self, group: str, batch: TensorDictBase) -> TensorDictBase:
        """Let the group observe a collected batch, and turn it into replay rows."""
        for transform in self._transforms[group]:
            batch = transform(transform.inv(batch.copy()))
        rows, logs = self.groups[group].observe(batch)
        self.log(group, logs)
        return rows

    def get_loss_and_updater(self, group: str) -> tuple[TaskLoss, TargetUpdater]:
        """The group's loss, and what moves its target networks."""
        loss = self.groups[group].loss
        if group not in self._updaters:
            pairs = [
                pair
                for q in loss.learners()
                for pair in zip(q.target_parameters(), q.online_parameters(), strict=True)
            ]
            self._updaters[group] = TargetUpdater(pairs, *self.groups[group].target_rule())
        return loss, self._updaters[group]

    def get_rounds(self, group: str) -> Rounds:
        """A faster way to train the group than BenchMARL's loop, with optimisers of its own."""
        config, (loss, targets) = self.experiment_config, self.get_loss_and_updater(group)
        adam = {"lr": config.lr, "eps": config.adam_eps, **config.adam_extra_kwargs}
        own = self.groups[group].settings
        options = (config.clip_grad_val, config.clip_grad_norm, own.cuda_graph, own.compile)
        steps = [QStep(learner, adam, *options) for learner in loss.learners()]
        return Rounds(loss, self.groups[group].replay, steps, targets)

    def _get_loss(
        self, group: str, policy_for_loss: TeamPolicy, continuous: bool
    ) -> tuple[TaskLoss, bool]:
        return self.groups[group].loss, True

    def _get_parameters(self, group: str, loss: TaskLoss) -> dict[str, list[dict[str, Any]]]:
        fused = {} if self.experiment_config.adam_extra_kwargs.get("foreach") else {"fused": True}
        return {
            q.out_keys[0]: [{"params": q.online_parameters(), **fused}] for q in loss.learners()
        }

    def _get_policy_for_loss(self, group: str, model_config: Any, continuous: bool) -> TeamPolicy:
        return self.groups[group].policy

    def _get_policy_for_collection(
        self, policy_for_loss: TeamPolicy, group: str, continuous: bool
    ) -> TeamPolicy:
        return policy_for_loss
