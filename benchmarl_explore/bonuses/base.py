"""The interface of a bonus."""

from dataclasses import replace

from tensordict import NestedKey, TensorDictBase
from tensordict.nn import TensorDictModuleBase
from torch import Tensor

from benchmarl_explore.data.transitions import Team, TransitionKeys, Transitions


class Bonus(TensorDictModuleBase):
    """An intrinsic reward. Write :meth:`score`, and the other verbs if you need them.

    The learner standardises the score, trains the parameters, logs, and saves the
    ``state_dict``. Called on a TensorDict, a bonus writes its summed score to ``out_key``.

    Attributes:
        subspaces: for each column of the score, its name and the state features that it is
            about. The default is one column per feature. Only causal weighting reads it.
        cached: the score is too costly for every sampled batch, so store it in the replay.
        lr: the learning rate for :meth:`loss`.
    """

    cached = False
    lr = 1e-3

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.team = team
        self.subspaces = {name: [index] for index, name in enumerate(team.features)}
        self.tensor_keys = TransitionKeys()
        self.set_keys()

    def set_keys(self, out_key: NestedKey = "intrinsic_reward", **keys: NestedKey) -> None:
        """Choose the key to write, and any of the :class:`TransitionKeys` to read."""
        self.tensor_keys = replace(self.tensor_keys, **keys)
        self.in_keys = self.tensor_keys.required
        self.out_keys = [out_key]

    def observe(self, batch: Transitions) -> None:
        """See freshly collected transitions, each exactly once. Count here and nowhere else."""

    def score(self, batch: Transitions) -> Tensor:
        """The bonus of each transition, ``[batch, columns]``. Gradients are off."""
        raise NotImplementedError

    def loss(self, batch: Transitions) -> Tensor | None:
        """What to minimise on a replayed batch, if the bonus learns."""
        return None

    def focus(self, weights: Tensor) -> None:
        """Hear each column's new causal weight."""

    def metrics(self) -> dict[str, float]:
        """Anything more to log after each collected batch."""
        return {}

    def forward(self, data: TensorDictBase) -> TensorDictBase:
        """Write the sum of the score's columns, ``[*batch, 1]``."""
        score = self.score(self.tensor_keys.read(data, self.team)).detach()
        return data.set(self.out_keys[0], score.sum(-1).view(*data.batch_size, 1))
