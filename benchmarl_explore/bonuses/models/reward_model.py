"""TMAE's model of the reward distribution, and the sample of experience that it learns from."""

from typing import Any

import torch
from torch import Tensor, nn

from benchmarl_explore.data.normalizers import Standardizer
from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.functional.causal import reward_classes

CLASSES = 16
KEPT = ("state", "action", "action_mask", "reward")


class RewardSample(nn.Module):
    """A bounded sample of all the transitions seen, in which rare rewards are never crowded out.

    Each reward class keeps a uniform sample of its own. ``mass`` says how many transitions a
    kept one stands for, so the true frequencies are not lost.
    """

    anchor: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.parts: list[dict[str, Tensor]] = []
        self.register_buffer("anchor", torch.zeros(0), persistent=False)

    def add(self, batch: Transitions) -> None:
        """Offer transitions to the sample. They wait until there are as many as it holds."""
        rows = {name: field.clone() for name, field in batch.present().items() if name in KEPT}
        rows["mass"] = torch.ones_like(batch.reward, dtype=torch.float64)
        rows["ticket"] = torch.rand_like(rows["mass"])
        self.parts.append(rows)
        if sum(len(part["mass"]) for part in self.parts) > 2 * self.size:
            self.compact()

    def compact(self) -> dict[str, Tensor]:
        """Drop all but the sample, and return its rows."""
        rows = {name: torch.cat([part[name] for part in self.parts]) for name in self.parts[-1]}
        classes = reward_classes(rows["reward"], CLASSES)
        sizes = classes.bincount()
        quota = max(self.size // len(sizes), 1)
        order = (classes + rows["ticket"]).argsort()
        rank = (
            torch.arange(len(order), device=order.device)
            - (sizes.cumsum(0) - sizes)[classes[order]]
        )
        kept = order[rank < quota]
        mass = classes.bincount(rows["mass"]) / sizes.clamp(max=quota)
        self.parts = [{name: value[kept] for name, value in rows.items()}]
        self.parts[0]["mass"] = mass[classes[kept]]
        return self.parts[0]

    def get_extra_state(self) -> list[dict[str, Tensor]]:
        """The rows, whose number varies."""
        return self.parts

    def set_extra_state(self, state: Any) -> None:
        """Take the rows of :meth:`get_extra_state`."""
        device = self.anchor.device
        self.parts = [{k: v.to(device, copy=True) for k, v in part.items()} for part in state]


class RewardModel(nn.Module):
    """``P(r | s, a)`` over reward classes.

    It learns from batches in which every class is equally common, and adds the classes' log
    frequencies to its logits afterwards, which undoes that balance.
    """

    log_prior: Tensor

    def __init__(self, team: Team, hidden: int) -> None:
        super().__init__()
        self.actions = team.actions
        self.inputs = Standardizer(len(team.features))
        self.state = nn.Linear(len(team.features), hidden)
        self.action = nn.Linear(team.n_agents * team.actions.size, hidden, bias=False)
        self.head = nn.Sequential(
            nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, CLASSES)
        )
        self.register_buffer("log_prior", torch.zeros(CLASSES))

    def first_layer(self, state: Tensor, action: Tensor) -> Tensor:
        """``[batch, hidden]`` from ``[batch, features]`` and ``[batch, agents, *]``."""
        return self.state(self.inputs(state)) + self.action(self.actions.embed(action).flatten(1))

    def distribution(self, first_layer: Tensor) -> Tensor:
        """The probability of each class, ``[*, classes]``."""
        return (self.head(first_layer) + self.log_prior).softmax(-1)

    def intervene(
        self, first_layer: Tensor, state: Tensor, features: list[int], values: Tensor
    ) -> Tensor:
        """The first layer had ``features`` been set to each of ``values``.

        Only those features' columns are multiplied, so the cost does not grow with the state.

        Args:
            first_layer: ``[batch, hidden]``.
            state: ``[batch, all features]``.
            features: the subspace.
            values: ``[values, len(features)]``.

        Returns:
            ``[values, batch, hidden]``.
        """
        change = (values.unsqueeze(1) - state[:, features]) * self.inputs.inverse[features]
        return first_layer + change @ self.state.weight[:, features].T

    def fit(self, rows: dict[str, Tensor], classes: Tensor, steps: int, lr: float) -> float:
        """Train on the rows of a :class:`RewardSample`. Returns the last loss."""
        frequency = classes.bincount(rows["mass"], CLASSES)
        self.log_prior.copy_((frequency / frequency.sum()).log())
        balance = 1 / classes.bincount()[classes]
        optimizer = torch.optim.AdamW(self.parameters(), lr, weight_decay=0.1, fused=True)
        with torch.enable_grad():
            for index in torch.multinomial(balance, steps * 256, True).view(steps, -1):
                logits = self.head(self.first_layer(rows["state"][index], rows["action"][index]))
                loss = nn.functional.cross_entropy(logits, classes[index])
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
        return loss.item()
