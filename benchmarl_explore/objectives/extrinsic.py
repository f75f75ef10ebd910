"""EMC's side learner: values of the task's reward alone, and a network that predicts them."""

from collections.abc import Mapping

import torch
from torch import Tensor

from benchmarl_explore.networks.agents import Agents
from benchmarl_explore.networks.mixers import Mixer
from benchmarl_explore.objectives.q_learner import QLearner
from benchmarl_explore.objectives.td_loss import TDBatch, TeamNetwork
from benchmarl_explore.objectives.update import Update
from benchmarl_explore.replay import Windows

GAIN = 10.0  # The predictor's target is so many times the values.


class PredictedTeam(TeamNetwork):
    """A team's network, beside other agents that learn to predict its values."""

    def __init__(self, agents: Agents, mixer: Mixer, predictor: Agents) -> None:
        super().__init__(agents, mixer)
        self.predictor = predictor


class PredictingUpdate(Update):
    """The update of a :class:`PredictedTeam`, whose predictor follows the target network."""

    network: PredictedTeam

    def value_error(
        self,
        online: Mapping[str, Tensor],
        target: Mapping[str, Tensor],
        inputs: tuple[Tensor, ...],
        first: Tensor,
    ) -> Tensor:
        """Each agent's Euclidean error, ``[windows, steps, agents]``."""
        with self._using(target):
            values = self.network.agents(inputs, first)
        with self._using(online):
            error = self.network.predictor(inputs, first) - GAIN * values
        return error.reshape(*inputs[-1].shape[:3], -1).norm(dim=-1)

    def loss(
        self, online: Mapping[str, Tensor], target: Mapping[str, Tensor], batch: TDBatch
    ) -> tuple[Tensor, Tensor]:
        """The TD loss, plus the predictor's mean error on the rows that the steps reach."""
        loss, errors = super().loss(online, target, batch)
        error = self.value_error(online, target, batch.next_inputs or batch.inputs, batch.first)
        error = error[:, -batch.weight.shape[1] :].mean(-1)
        return loss + batch.weighted_mean(error), errors


class ExtrinsicLearner(QLearner):
    """A learner that never acts. It gives bonuses their ``value_error``."""

    update: PredictingUpdate

    @torch.no_grad()
    def value_error(self, windows: Windows, steps: int) -> Tensor:
        """After each of the windows' first ``steps`` steps, ``[windows * steps, agents]``."""
        start = 0 if self.agents.hidden_size else 1
        rows = windows.rows.at(windows.rows.index[:, start : steps + 1])
        online, target = map(self.update.unflatten, self.state[:2])
        error = self.update.value_error(online, target, self.agent_inputs(rows), rows["step"] == 0)
        return error[:, -steps:].flatten(0, 1)
