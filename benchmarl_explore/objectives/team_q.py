"""The value-decomposition loss."""

from copy import deepcopy
from dataclasses import dataclass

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

    def target_pairs(self) -> list[tuple[Tensor, Tensor]]:
        """Each target tensor with the online tensor that it follows."""
        pairs = ((self.target_body, self.agents.body), (self.target_mixer, self.mixer))
        return [
            pair
            for target, online in pairs
            for pair in zip(target.parameters(), online.parameters(), strict=True)
        ]

    def steps(self, windows: TensorDictBase) -> int:
        """How many steps of each window this loss reads."""
        return self.backup.n_steps or windows.shape[1] - 1

    def forward(self, windows: TensorDictBase) -> TensorDictBase:
        """The loss on the reward in ``windows``."""
        loss = self.loss(windows, windows.get(self.tensor_keys.reward))
        return TensorDict({self.out_keys[0]: loss}, [])

    def loss(self, windows: TensorDictBase, reward: Tensor) -> Tensor:
        """The loss on ``reward``, which covers at least :meth:`steps` steps of each window."""
        keys, backup, steps = self.tensor_keys, self.backup, self.steps(windows)
        reward = reward[:, :steps]
        terminated, valid = (windows.get(key)[:, :steps] for key in (keys.terminated, keys.valid))
        wanted = (keys.observation, keys.last_action, keys.state, keys.action_mask)
        rows = [windows.get(key, None) for key in wanted]
        if backup.n_steps is None:
            discount = backup.gamma * ~terminated
            first = windows.get(keys.step) == 0
        else:
            # Only the first row and the one to bootstrap from go through the networks.
            total, decay, length = returns.n_step_transition(
                reward, terminated, valid, backup.gamma
            )
            window = torch.arange(len(length), device=length.device).unsqueeze(1)
            ends = torch.stack([torch.zeros_like(length), length], 1)
            rows = [None if field is None else field[window, ends] for field in rows]
            reward, discount, valid, first = total[:, None], decay[:, None], valid[:, :1], None
        action = windows.get(keys.action)[:, : valid.shape[1]]
        value, next_value = self._team_values(*rows, action=action, first=first)
        target = returns.lambda_returns(reward, discount, next_value, valid, backup.td_lambda)
        error = (value - target) * valid
        squared = error.square()
        if (weight := windows.get(keys.weight, None)) is not None:
            squared = squared * weight[:, :1]
            mean_error = error.detach().abs().sum(1, keepdim=True) / valid.sum(1, keepdim=True)
            windows.set(keys.priority, mean_error.expand(windows.shape))
        return squared.sum() / valid.sum()

    def _team_values(
        self,
        observation: Tensor,
        last_action: Tensor,
        state: Tensor | None,
        mask: Tensor | None,
        action: Tensor,
        first: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        """The value of each step's joint action, and the target value of what it reached."""
        body = self.agents.body
        state = observation.flatten(-2) if state is None else state
        inputs = self.agents.inputs(observation, last_action, state)
        state = self.state(state)
        hidden = inputs.new_zeros(len(inputs), inputs.shape[2], body.hidden_size)
        if body.hidden_size:
            online = body(inputs, hidden, first)[0]
            values, online_next = online[:, :-1], online[:, 1:].detach()
            with torch.no_grad():
                target_next = self.target_body(inputs, hidden, first)[0][:, 1:]
        else:
            values = body(inputs[:, :-1].contiguous(), hidden, None)[0]
            with torch.no_grad():
                after = inputs[:, 1:].contiguous()
                target_next = self.target_body(after, hidden, None)[0]
                online_next = body(after, hidden, None)[0] if self.backup.double_q else target_next
        with torch.no_grad():
            chooser = online_next if self.backup.double_q else target_next
            best = actions.greedy(chooser, None if mask is None else mask[:, 1:])
            next_value = self.target_mixer(actions.chosen(target_next, best), state[:, 1:])
        return self.mixer(actions.chosen(values, action), state[:, :-1]), next_value
