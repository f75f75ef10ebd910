"""Assembles one agent group's policy, loss and replay from the settings."""

from dataclasses import replace
from typing import Any

import torch
from tensordict import TensorDictBase
from torch import nn

from benchmarl_explore.algorithms import networks
from benchmarl_explore.algorithms.settings import LearnerSettings
from benchmarl_explore.data.lanes import Lanes
from benchmarl_explore.data.layout import TeamLayout
from benchmarl_explore.data.replay import Sampling, TeamReplay
from benchmarl_explore.errors import require
from benchmarl_explore.functional.schedules import Annealed
from benchmarl_explore.modules.agents import AgentInputs, Agents
from benchmarl_explore.modules.explorers import Explorer
from benchmarl_explore.modules.mixers import MonotonicMixer, SumMixer
from benchmarl_explore.modules.normalizers import Standardizer
from benchmarl_explore.modules.policy import TeamPolicy
from benchmarl_explore.objectives.intrinsic import IntrinsicReward, Upkeep
from benchmarl_explore.objectives.learner import DualLoss, ShapedLoss, TaskLoss
from benchmarl_explore.objectives.team_q import Backup, TeamQLoss


class GroupLearner:
    """Everything that one group learns with.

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
        self._action_spec = experiment.action_spec
        self._model = networks.group_model(experiment.model_config, layout.group)
        self._sequences = bool(self._model.is_rnn) or settings.whole_episodes
        usable = not (settings.compile and self._sequences)
        require(usable, "algorithm.compile", True, "false when training on whole episodes")
        self.observations = Standardizer(layout.observation_size)
        self.states = Standardizer(layout.state_size)

        agents = self._agents(use_state=False)
        backup = self._backup(config.gamma, settings.n_steps, settings.td_lambda)
        exploiter = TeamQLoss(agents, self._mixer(), self.states, backup)
        self.intrinsic = self._intrinsic()
        self.replay = self._replay(*self._storage(experiment))
        task = (exploiter, self.replay.judge, settings.return_scale)
        anneal_frames = config.get_exploration_anneal_frames(False)
        epsilon = Annealed(config.exploration_eps_init, config.exploration_eps_end, anneal_frames)
        explorer = None
        if self.intrinsic is None:
            self.loss = TaskLoss(*task)
        elif not settings.dual_policy:
            horizon = 1 / (1 - config.gamma) if config.gamma < 1 else experiment.max_steps
            self.loss = ShapedLoss(*task, self.intrinsic, settings.shaping, horizon)
        else:
            own = settings.explorer
            beta = Annealed(own.beta, own.beta_min, own.anneal_frames or anneal_frames)
            explorer, epsilon = self._explorer(self._agents(own.use_state), beta, epsilon)
            backup = self._backup(own.gamma, own.n_steps, 1 - 1 / own.n_steps)
            self.loss = self._dual_loss(exploiter, self.intrinsic, explorer.agents, backup)
        self.loss.to(self.device)
        warm_up = config.off_policy_init_random_frames
        self.policy = TeamPolicy(layout, agents, epsilon, warm_up, explorer).to(self.device)

    def _explorer(
        self, agents: Agents, beta: Annealed, epsilon: Annealed
    ) -> tuple[Explorer, Annealed]:
        """The second policy, and the exploiter's epsilon, part of whose place it takes."""
        epsilon = replace(epsilon, end=max(epsilon.end - beta.end, 0))
        return Explorer(agents, beta, self.settings.explorer.temperature), epsilon

    def _dual_loss(
        self, exploiter: TeamQLoss, intrinsic: IntrinsicReward, agents: Agents, backup: Backup
    ) -> TaskLoss:
        second = TeamQLoss(agents, SumMixer(), self.states, backup, "loss_explorer")
        return DualLoss(exploiter, self.replay.judge, self.settings.return_scale, intrinsic, second)

    def _mixer(self) -> nn.Module:
        if self.settings.mixer == "vdn":
            return SumMixer()
        sizes = (self.settings.mixing_embed_dim, self.settings.hypernet_dim)
        return MonotonicMixer(self.layout.n_agents, self.layout.state_size, *sizes)

    def _backup(self, gamma: float, n_steps: int, td_lambda: float) -> Backup:
        return Backup(
            gamma, None if self._sequences else n_steps, td_lambda, self.settings.double_q
        )

    def _agents(self, use_state: bool) -> Agents:
        layout, settings = self.layout, self.settings
        # Convolutions and graph networks read their inputs in the task's own units.
        native = type(self._model) in networks.NATIVE
        inputs = AgentInputs(
            self.observations if native else nn.Identity(),
            layout.observation_size,
            layout.n_agents,
            layout.n_actions,
            settings.agent_id,
            settings.last_action,
            self.states if use_state else None,
        )
        shared = self.config.share_policy_params
        body = networks.make_body(
            self._model, layout, inputs.size, shared, self._action_spec, self.device
        )
        return Agents(inputs, body)

    def _intrinsic(self) -> IntrinsicReward | None:
        settings, config = self.settings, self.config
        bonuses = settings.make_bonuses(self.layout.team)
        if not bonuses:
            return None
        upkeep = Upkeep(
            max(round(settings.model_update_ratio * config.off_policy_n_optimizer_steps), 1),
            settings.model_batch_size,
            round(settings.rescore_ratio * config.off_policy_collected_frames_per_batch),
        )
        scorers = {name: settings.weigh(bonus) for name, bonus in bonuses.items()}
        horizon = config.get_max_n_frames(False)
        return IntrinsicReward(self.layout, scorers, settings.mix, horizon, upkeep)

    def _storage(self, experiment: Any) -> tuple[Lanes, Sampling]:
        settings, config = self.settings, self.config
        n_envs, episode = config.off_policy_n_envs_per_worker, experiment.max_steps + 1
        # A lane holds a batch even if each step ends an episode, and a whole episode beside it.
        least = 2 * -(-config.off_policy_collected_frames_per_batch // n_envs) + 2
        least += episode * (self._sequences or settings.success_fraction > 0)
        lane = max(-(-config.off_policy_memory_size // n_envs), least)
        reserve = max(settings.success_memory, episode + 1) if settings.success_fraction else 1
        on_disk = config.buffer_device == "disk"
        storage = Lanes(
            [lane] * n_envs + [reserve],
            torch.device("cpu" if on_disk else config.buffer_device),
            experiment.folder_name / f"buffer_{self.layout.group}" if on_disk else None,
        )
        priority = (config.off_policy_prb_alpha, config.off_policy_prb_beta)
        sampling = Sampling(
            config.off_policy_train_batch_size,
            None
            if self._sequences
            else max(settings.n_steps, settings.explorer.n_steps * settings.dual_policy),
            settings.success_fraction,
            priority if config.off_policy_use_prioritized_replay_buffer else None,
        )
        return storage, sampling

    def _replay(self, storage: Lanes, sampling: Sampling) -> TeamReplay:
        return TeamReplay(storage, sampling)

    def target_rule(self) -> tuple[float, int]:
        """How far target networks move, and every how many updates."""
        config = self.config
        if config.soft_target_update:
            return config.polyak_tau, 1
        return 1.0, config.hard_target_update_frequency

    def observe(self, batch: TensorDictBase) -> tuple[TensorDictBase, dict[str, float]]:
        """Update the statistics and bonuses from a collected batch.

        Returns:
            The rows for the replay, and what to log.
        """
        rows = self.layout.read_rows(batch)
        for seen in (rows, rows["next"][rows["done"]]):
            if len(seen):
                self.observations.update(seen["observation"])
                self.states.update(self.layout.state(seen))
        logs = self.policy.rates()
        if self.intrinsic is not None:
            logs |= self.intrinsic.observe(rows, self.replay)
            logs |= self.settings.schedules(self.intrinsic.progress)
        return rows, logs
