"""The value-decomposition loss."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from tensordict import NestedKey, TensorDict, TensorDictBase
from torch import Tensor, nn
from torchrl.objectives import LossModule

from benchmarl_explore.functional import actions, returns
from benchmarl_explore.modules.agents import Agents
from benchmarl_explore.modules.normalizers import Standardizer


@dataclass(frozen=True)
class Backup:
    """How targets are built.

    Args:
        gamma: the discount factor.
        n_steps: each window trains its first row on an n-step return. None trains every row
            on a TD(lambda) return, which recurrent agents need.
        td_lambda: lambda, when ``n_steps`` is None.
        double_q: the online network chooses the action that the target network values.
    """

    gamma: float
    n_steps: int | None = None
    td_lambda: float = 0.0
    double_q: bool = True


class Lesson(NamedTuple):
    """A batch with everything worked out that does not depend on the networks' weights.

    Each field starts with ``[windows, steps]``. For recurrent agents ``inputs`` and ``first``
    have one more step, and ``next_inputs`` has none.
    """

    inputs: Tensor
    next_inputs: Tensor
    first: Tensor
    state: Tensor
    next_state: Tensor
    next_mask: Tensor
    """Has no steps when every action is legal."""
    action: Tensor
    reward: Tensor
    discount: Tensor
    valid: Tensor
    weight: Tensor
    """Each step's importance. It is zero where the step is not valid."""

    def split(self, windows: int) -> list["Lesson"]:
        """Batches of so many windows each."""
        return [
            Lesson(*part) for part in zip(*(field.split(windows) for field in self), strict=True)
        ]


class TeamQLoss(LossModule):
    """Squared TD error of a mixed team value, on ``[windows, steps + 1]`` rows.

    Row ``t + 1`` is what step ``t`` reached. Online and target networks run over the same
    rows from the start of an episode, so a recurrent target has seen what the agent saw.
    Without a ``state`` entry the observations stand in; ``action_mask`` and ``weight`` are
    optional too.

    Args:
        agents: the Q-networks.
        mixer: from the agents' values and the standardised state to the team's value.
        state: standardises the state.
        backup: how targets are built.
        name: the key of the returned loss.
    """

    @dataclass
    class _AcceptedKeys:
        observation: NestedKey = "observation"
        state: NestedKey = "state"
        last_action: NestedKey = "last_action"
        action_mask: NestedKey = "action_mask"
        step: NestedKey = "step"
        action: NestedKey = "action"
        reward: NestedKey = "reward"
        terminated: NestedKey = "terminated"
        valid: NestedKey = "valid"
        weight: NestedKey = "weight"
        priority: NestedKey = "td_error"

    default_keys = _AcceptedKeys
    tensor_keys: _AcceptedKeys

    def __init__(
        self,
        agents: Agents,
        mixer: nn.Module,
        state: Standardizer,
        backup: Backup,
        name: str = "loss",
    ) -> None:
        super().__init__()
        self.agents = agents
        self.mixer = mixer
        self.state = state
        self.backup = backup
        self.target_body = deepcopy(agents.body).requires_grad_(False)
        self.target_mixer = deepcopy(mixer).requires_grad_(False)
        self.out_keys = [name]

    def _forward_value_estimator_keys(self, **kwargs: NestedKey) -> None:
        """There is no value estimator to tell about new keys."""

    @property
    def in_keys(self) -> list[NestedKey]:
        """The keys that must be present."""
        keys = self.tensor_keys
        rows = [keys.observation, keys.last_action, keys.step, keys.valid]
        return [*rows, keys.action, keys.reward, keys.terminated]

    def online_parameters(self) -> list[nn.Parameter]:
        """What this loss trains."""
        return [*self.agents.body.parameters(), *self.mixer.parameters()]

    def target_parameters(self) -> list[nn.Parameter]:
        """Their targets, in the same order."""
        return [*self.target_body.parameters(), *self.target_mixer.parameters()]

    def steps(self, windows: TensorDictBase) -> int:
        """How many steps of each window this loss reads."""
        return self.backup.n_steps or windows.shape[1] - 1

    def forward(self, windows: TensorDictBase) -> TensorDictBase:
        """The loss on the reward in ``windows``."""
        loss, errors = self.learn(self.lesson(windows, windows.get(self.tensor_keys.reward)))
        self.write_priority(windows, errors)
        return TensorDict({self.out_keys[0]: loss}, [])

    def write_priority(self, windows: TensorDictBase, errors: Tensor) -> None:
        """Give prioritised windows their mean absolute error."""
        keys = self.tensor_keys
        if keys.weight in windows.keys(True):
            valid = windows.get(keys.valid)[:, : errors.shape[1]]
            mean = (errors.abs() * valid).sum(1, keepdim=True) / valid.sum(1, keepdim=True)
            windows.set(keys.priority, mean.expand(windows.shape))

    @torch.no_grad()
    def lesson(self, windows: TensorDictBase, reward: Tensor) -> Lesson:
        """Prepare ``windows``. ``reward`` covers at least :meth:`steps` steps of each."""
        keys, backup, steps = self.tensor_keys, self.backup, self.steps(windows)
        reward = reward[:, :steps]
        terminated, valid = (windows.get(key)[:, :steps] for key in (keys.terminated, keys.valid))
        wanted = (keys.observation, keys.last_action, keys.state, keys.action_mask)
        rows = [windows.get(key, None) for key in wanted]
        if backup.n_steps is None:
            discount = backup.gamma * ~terminated
        else:
            # Only the first row and the one to bootstrap from go through the networks.
            total, decay, length = returns.n_step_transition(
                reward, terminated, valid, backup.gamma
            )
            start = torch.arange(len(length), device=length.device) * windows.shape[1]
            ends = torch.cat([start, start + length])
            rows = [None if field is None else _pairs(field, ends) for field in rows]
            reward, discount, valid = total[:, None], decay[:, None], valid[:, :1]
        observation, last_action, state, mask = rows
        state = observation.flatten(-2) if state is None else state
        inputs = self.agents.inputs(observation, last_action, state)
        state = self.state(state)
        recurrent = self.agents.body.hidden_size > 0
        weight = windows.get(keys.weight, None)
        return Lesson(
            inputs if recurrent else inputs[:, :-1].contiguous(),
            inputs[:, :0] if recurrent else inputs[:, 1:].contiguous(),
            windows.get(keys.step) == 0,
            state[:, :-1].contiguous(),
            state[:, 1:].contiguous(),
            valid[:, :0] if mask is None else mask[:, 1:],
            windows.get(keys.action)[:, : valid.shape[1]],
            reward,
            discount,
            valid,
            valid.float() if weight is None else valid * weight[:, :1],
        )

    def learn(self, lesson: Lesson) -> tuple[Tensor, Tensor]:
        """The loss, and each step's TD error."""
        body, double_q = self.agents.body, self.backup.double_q
        values = body.unroll(lesson.inputs, lesson.first)
        with torch.no_grad():
            if body.hidden_size:  # One unroll serves the values and the choice of next action.
                target = self.target_body.unroll(lesson.inputs, lesson.first)[:, 1:]
                chooser = values[:, 1:] if double_q else target
            else:
                target = self.target_body.unroll(lesson.next_inputs, lesson.first)
                chooser = body.unroll(lesson.next_inputs, lesson.first) if double_q else target
            best = actions.greedy(chooser, lesson.next_mask if lesson.next_mask.numel() else None)
            next_value = self.target_mixer(actions.chosen(target, best), lesson.next_state)
            goal = returns.lambda_returns(
                lesson.reward, lesson.discount, next_value, lesson.valid, self.backup.td_lambda
            )
            weight = lesson.weight / lesson.valid.sum()
        # Gathering ignores the last row of a recurrent unroll, which has no action.
        errors = self.mixer(actions.chosen(values, lesson.action), lesson.state) - goal
        return (errors.square() * weight).sum(), errors.detach()


def _pairs(field: Tensor, ends: Tensor) -> Tensor:
    """``[windows, 2, ...]`` from flat row numbers: all the first ones, then all the second."""
    return field.flatten(0, 1).index_select(0, ends).unflatten(0, (2, -1)).transpose(0, 1)
