"""Assembles one agent group's policy, loss and replay from the settings."""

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
from benchmarl_explore.modules.agents import AgentInputs, Agents
from benchmarl_explore.modules.mixers import MonotonicMixer, SumMixer
from benchmarl_explore.modules.normalizers import Standardizer
from benchmarl_explore.modules.policy import Annealed, Explorer, TeamPolicy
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
        mixer: nn.Module = SumMixer()
        if settings.mixer == "qmix":
            sizes = (settings.mixing_embed_dim, settings.hypernet_dim)
            mixer = MonotonicMixer(layout.n_agents, layout.state_size, *sizes)
        backup = self._backup(config.gamma, settings.n_steps, settings.td_lambda)
        exploiter = TeamQLoss(agents, mixer, self.states, backup)
        self.intrinsic = self._intrinsic()
        self.replay = self._replay(experiment)
        task = (exploiter, self.replay.judge, settings.return_scale)
        anneal_frames = config.get_exploration_anneal_frames(False)
        explorer, final_epsilon = None, config.exploration_eps_end
        if self.intrinsic is None:
            self.loss = TaskLoss(*task)
        elif not settings.dual_policy:
            horizon = 1 / (1 - config.gamma) if config.gamma < 1 else experiment.max_steps
            self.loss = ShapedLoss(*task, self.intrinsic, settings.shaping, horizon)
        else:
            own = settings.explorer
            beta = Annealed(own.beta, own.beta_min, own.anneal_frames or anneal_frames)
            explorer = Explorer(self._agents(own.use_state), beta, own.temperature)
            final_epsilon = max(final_epsilon - own.beta_min, 0)  # The explorer takes its place.
            backup = self._backup(own.gamma, own.n_steps, 1 - 1 / own.n_steps)
            second = TeamQLoss(explorer.agents, SumMixer(), self.states, backup, "loss_explorer")
            self.loss = DualLoss(*task, self.intrinsic, second)
        self.loss.to(self.device)
        epsilon = Annealed(config.exploration_eps_init, final_epsilon, anneal_frames)
        warm_up = config.off_policy_init_random_frames
        self.policy = TeamPolicy(layout, agents, epsilon, warm_up, explorer).to(self.device)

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

    def _replay(self, experiment: Any) -> TeamReplay:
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
        return TeamReplay(storage, sampling)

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
