"""The interface of a weighting: how the columns of a bonus's score are summed."""

import torch
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.envs import Transform

from benchmarl_explore.bonuses.base import Bonus
from benchmarl_explore.data.transitions import Transitions


class Weighting(Transform):
    """Sums a bonus's columns by ``weights``, which a subclass sets in :meth:`update`.

    As a transform it learns from what passes through ``inv``, which on a TorchRL replay buffer
    is what ``extend`` writes, and adds the weighted bonus to what passes through ``forward``.
    It reads and writes the keys chosen with the bonus's ``set_keys``.

    Attributes:
        weights: one for each of the bonus's ``subspaces``, even at first.
    """

    weights: Tensor

    def __init__(self, bonus: Bonus) -> None:
        super().__init__(in_keys=bonus.in_keys, out_keys=bonus.out_keys)
        self.bonus = bonus
        columns = len(bonus.subspaces)
        self.register_buffer("weights", torch.full((columns,), 1 / columns))

    def named_weights(self) -> dict[str, float]:
        """The weight of each subspace."""
        return dict(zip(self.bonus.subspaces, self.weights.tolist(), strict=True))

    def update(self, batch: Transitions) -> None:
        """See freshly collected transitions, after the bonus has."""

    @torch.no_grad()
    def observe(self, batch: Transitions) -> Tensor | None:
        """As :meth:`Bonus.observe`, for the bonus and then the weights."""
        score = self.bonus.observe(batch)
        self.update(batch)
        return score * self.weights if self.bonus.scored_once and score is not None else None

    def score(self, batch: Transitions) -> Tensor:
        """The bonus's score with each column weighted."""
        return self.bonus.score(batch) * self.weights

    def metrics(self) -> dict[str, float]:
        """What to log after each collected batch."""
        return self.bonus.metrics()

    def _inv_call(self, data: TensorDictBase) -> TensorDictBase:
        score = self.observe(self.bonus.tensor_keys.read(data, self.bonus.team))
        return data if score is None else self.bonus.write(data, score)

    @torch.no_grad()
    def forward(self, data: TensorDictBase) -> TensorDictBase:
        """Write the weighted sum (TMAE, Eq. 6). See :meth:`Bonus.write`."""
        if self.bonus.scored_once and self.bonus.out_keys[0] in data.keys(True):
            return data
        batch = self.bonus.tensor_keys.read(data, self.bonus.team)
        return self.bonus.write(data, self.score(batch))
