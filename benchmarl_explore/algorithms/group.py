"""Assembles one agent group's networks, bonuses, replay, trainer and policy from the settings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from tensordict import TensorDictBase
from torch import nn

from benchmarl_explore import schedules
from benchmarl_explore.acting.policy import TeamPolicy
from benchmarl_explore.algorithms.bonus_settings import BonusSettings, ChosenBonus
from benchmarl_explore.algorithms.explorer import assemble_explorer
from benchmarl_explore.algorithms.extrinsic import assemble_extrinsic
from benchmarl_explore.algorithms.parts import build, build_schedule, horizon
from benchmarl_explore.algorithms.settings import LearnerSettings
from benchmarl_explore.bonuses import IntrinsicReward
from benchmarl_explore.data.layout import TeamLayout
from benchmarl_explore.data.normalizers import Standardizer
from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.networks import (
    DuplexMixer,
    IndependentMixer,
    Mixer,
    MonotonicMixer,
    SumMixer,
    models,
)
from benchmarl_explore.networks.agents import Agents
from benchmarl_explore.networks.inputs import AgentInputs
from benchmarl_explore.objectives.q_learner import Backup, QLearner, Reward
from benchmarl_explore.objectives.td_loss import TeamNetwork
from benchmarl_explore.objectives.trainer import BonusUpdateConfig, Trainer, penalising
from benchmarl_explore.objectives.update import Optimizer, Update
from benchmarl_explore.replay import FrontierSampler, Replay, Sampler, Sampling, Storage
from benchmarl_explore.schedules import Schedule, Scheduled

# If a backup discounts less than this, overestimates pile up and the team stalls.
MOST_DISCOUNT = 0.955


class GroupLearner:
    """One group's ``trainer`` and ``policy``, and the schedules that set the policy's rates.

    Args:
        settings: the algorithm's settings.
        experiment: BenchMARL's experiment, with its task set up.
        layout: where the group's data is.
    """

    def __init__(self, settings: LearnerSettings, experiment: Any, layout: TeamLayout) -> None:
        self.settings = settings
        self.layout = layout
        self.config = config = experiment.config
        self.device = torch.device(config.train_device)
        self.max_steps = experiment.max_steps
        self.horizon = horizon(config.gamma, self.max_steps)
        self.model = models.group_model(experiment.model_config, layout.group)
        self.sequences = bool(self.model.is_rnn) or settings.whole_episodes
        self.anneal_frames = config.get_exploration_anneal_frames(False)
        self.random_frames = config.off_policy_init_random_frames
        self.make_agents = models.AgentBuilder(
            layout,
            config.share_policy_params,
            experiment.action_spec,
            self.device,
            settings.scale_pixels,
        )
        standardizers = nn.ModuleDict({"state": Standardizer(layout.state_size)})
        if models.reads_vector(self.model):
            standardizers["observation"] = Standardizer(layout.observation_size)
        self.standardizers: Any = standardizers
        self.bonus_update = BonusUpdateConfig(
            max(round(settings.model_update_ratio * config.off_policy_n_optimizer_steps), 1),
            settings.model_batch_size or config.off_policy_train_batch_size,
            round(settings.rescore_ratio * config.off_policy_collected_frames_per_batch),
        )

        inputs = self.make_inputs(use_state=False)
        network = self.make_network(inputs, "algorithm.mixer", settings.mixer)
        self.intrinsic = self._intrinsic(network.agents)
        # Returns bootstrap past a time limit, so the horizon may hold several episodes' scores.
        scores = max(self.horizon / self.max_steps, 1) if settings.value_ceiling else None
        reward = Reward(settings.return_scale, best_scores=scores)
        if settings.has_bonus and not settings.dual_policy:
            reward = self._shaped(reward)
        backup = self.make_backup(config.gamma, settings.n_steps, settings.final_n_steps)
        learners = {
            "exploiter": self.make_learner(inputs, network, reward, backup, settings.td_lambda)
        }
        lr_share = Scheduled(1, settings.final_lr, schedules.shortfall_in_range)
        learners["exploiter"].lr_share = lr_share
        epsilon, explorer = (config.exploration_eps_init, config.exploration_eps_end), None
        self.beta: Scheduled | None = None
        if settings.has_explorer:
            explorer, learners["explorer"], self.beta, weight = assemble_explorer(self, inputs)
            learners["exploiter"].explored_weight = weight
            epsilon = explorer.rule.epsilon(*epsilon, self.beta.end)
        if self.intrinsic is not None and "value_error" in self.intrinsic.reads():
            learners["extrinsic"] = assemble_extrinsic(self, inputs)
        self.epsilon = Scheduled(*epsilon, schedules.Linear(self.anneal_frames))

        replay = self._replay(experiment, [learner.backup for learner in learners.values()])
        self.trainer = Trainer(
            layout, standardizers, replay, learners, self.intrinsic, self.bonus_update
        ).to(self.device)
        self.policy = TeamPolicy(layout, inputs, network.agents, explorer).to(self.device)
        self.update_rates()

    def rates(self) -> dict[str, float]:
        """The current ``epsilon`` and, with an explorer, ``beta``."""
        stats = self.trainer.stats
        warming_up = stats.frames < self.random_frames
        rates = {"epsilon": 1.0 if warming_up else self.epsilon(stats)}
        return rates | ({"beta": 0.0 if warming_up else self.beta(stats)} if self.beta else {})

    def update_rates(self) -> None:
        """Tell the policy its :meth:`rates`."""
        self.policy.set_rates(**self.rates())

    def observe(self, batch: TensorDictBase) -> dict[str, float]:
        """Pass a collected batch to the trainer. Returns what to log."""
        logs, stats = self.rates() | self.policy.metrics(batch), self.trainer.stats
        logs |= self.trainer.observe(batch, self.policy) | self.policy.adapt(batch, stats)
        self.update_rates()
        for learner in self.trainer.learners.values():
            if learner.reward.bonus is not None and learner.reward.bonus.schedule is not None:
                logs["bonus_scale"] = learner.reward.bonus(stats)
        n_steps = self.trainer.learners["exploiter"].backup.n_steps
        if n_steps is not None and n_steps.schedule is not None:
            logs["n_steps"] = round(n_steps(stats))
        return logs | self.settings.schedules(stats.progress)

    def make_inputs(self, use_state: bool) -> AgentInputs:
        """What agents read, with or without the state."""
        return AgentInputs(
            self.layout,
            self.settings.agent_id,
            self.settings.last_action,
            getattr(self.standardizers, "observation", None),
            self.standardizers["state"] if use_state else None,
        ).to(self.device)

    def make_network(self, inputs: AgentInputs, setting: str, mixer: Any) -> TeamNetwork:
        """New agents, and the ``mixer`` that ``setting`` has chosen."""
        layout, settings = self.layout, self.settings
        widths = {"embed": settings.mixing_embed_dim, "hypernet": settings.hypernet_dim}
        shipped: dict[str, Callable[..., Mixer]] = {
            "qmix": partial(MonotonicMixer, **widths),
            "qplex": partial(DuplexMixer, hypernet=settings.hypernet_dim),
            "vdn": SumMixer,
            "independent": IndependentMixer,
        }
        sizes = layout.n_heads, layout.actions.choices, layout.state_size
        agents = self.make_agents(self.model, inputs.context_size)
        return TeamNetwork(agents, build(setting, mixer, Mixer, *sizes, shipped=shipped))

    def _intrinsic(self, agents: Agents) -> IntrinsicReward | None:
        """The bonuses, whose heads it adds to ``agents``."""
        settings, last, actions = self.settings, agents.last_layer, self.layout.actions
        size = actions.heads * actions.choices if last is None else last.in_features
        team = replace(
            self.layout.team,
            hidden_size=agents.hidden_size,
            embedding_size=size * self.config.share_policy_params,
            gamma=self.config.gamma,
        )
        bonuses = settings.make_bonuses(team)
        scorers = {name: settings.weigh(bonus) for name, bonus in bonuses.items()}
        if settings.bonus is None:
            intrinsic = IntrinsicReward(scorers, settings.mix)
        else:
            added = ChosenBonus(BonusSettings.of(settings.bonus), team, scorers)
            intrinsic = IntrinsicReward(
                scorers | added.scorers, lambda at: settings.mix(at) | added.mix(at)
            )
        for term in intrinsic.terms:
            for head, l1 in term.bonus.heads():
                agents.add_head(head, l1)
        return intrinsic or None

    def make_schedule(self, setting: str, choice: Any, frames: int | None = None) -> Schedule:
        """The schedule that ``setting`` has chosen. A linear one lasts as epsilon's by default."""
        half_life = self.settings.shaping.half_life
        return build_schedule(setting, choice, frames or self.anneal_frames, half_life)

    def _shaped(self, reward: Reward) -> Reward:
        """``reward`` plus the bonus, at the size that the ``shaping`` settings give it."""
        shaping = self.settings.shaping
        schedule = self.make_schedule("algorithm.shaping.schedule", shaping.schedule)
        size = Scheduled(shaping.scale, shaping.final_scale, schedule)
        unit = self.settings.return_scale / self.horizon
        return replace(reward, bonus=size, bonus_unit=unit)

    def make_backup(self, gamma: float, n_steps: int, final: int | None = None) -> Backup:
        """Returns may shorten with the shortfall, but only to a length that keeps values stable."""
        if self.sequences:
            return Backup(gamma)
        if final is None:
            return Backup(gamma, Scheduled(n_steps))
        stable = min(
            (n for n in range(final, n_steps) if gamma**n <= MOST_DISCOUNT), default=n_steps
        )
        return Backup(gamma, Scheduled(n_steps, stable, schedules.Shortfall()))

    def make_optimizer(self) -> Optimizer:
        """The experiment's optimiser and target rule."""
        config, speed = self.config, self.settings.target_speed
        soft = config.soft_target_update
        return Optimizer(
            config.lr,
            config.adam_eps,
            config.clip_grad_val,
            config.clip_grad_norm,
            tau=min(config.polyak_tau * speed, 1) if soft else 1,
            interval=1 if soft else max(round(config.hard_target_update_frequency / speed), 1),
            **Optimizer.adam_settings(config.adam_extra_kwargs),
        )

    def make_learner(
        self,
        inputs: AgentInputs,
        network: TeamNetwork,
        reward: Reward,
        backup: Backup,
        td_lambda: float,
    ) -> QLearner:
        """A learner of ``network`` with the experiment's optimiser."""
        settings, optimizer = self.settings, self.make_optimizer()
        sources = [] if reward.bonus is None else penalising(self.intrinsic)
        penalties = [bonus.penalty for bonus in sources]
        update = Update(network.to(self.device), optimizer, td_lambda, settings.double_q, penalties)
        states = self.standardizers["state"]
        return QLearner(inputs, states, update, reward, backup, settings.cuda_graph)

    def _replay(self, experiment: Any, backups: list[Backup]) -> Replay:
        settings, config = self.settings, self.config
        n_envs, on_disk = config.off_policy_n_envs_per_worker, config.buffer_device == "disk"
        reserve = settings.success_memory if settings.success_fraction else 1
        storage = Storage(
            [-(-config.off_policy_memory_size // n_envs)] * n_envs + [reserve],
            torch.device("cpu" if on_disk else config.buffer_device),
            experiment.folder_name / f"buffer_{self.layout.group}" if on_disk else None,
        )
        priority = (config.off_policy_prb_alpha, config.off_policy_prb_beta)
        sampling = Sampling(
            config.off_policy_train_batch_size,
            max((int(backup.n_steps.start) for backup in backups if backup.n_steps), default=None),
            settings.success_fraction,
            priority if config.off_policy_use_prioritized_replay_buffer else None,
            settings.sequence_steps,
            self.max_steps,
        )
        sampler = self.make_sampler("algorithm.sampler", settings.sampler)
        stats = TrainingStats(
            n_envs, config.get_max_n_frames(False), self.horizon, settings.patience
        )
        return Replay(storage, sampling, stats, sampler, self.device)

    def make_sampler(self, setting: str, choice: Any) -> Sampler:
        """The sampler that ``setting`` has chosen."""
        shipped: dict[str, Callable[[], Sampler]] = {
            "uniform": Sampler,
            "frontier": partial(FrontierSampler, **vars(self.settings.frontier)),
        }
        return build(setting, choice, Sampler, shipped=shipped)
