"""The interface of a bonus."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from tensordict import NestedKey, TensorDictBase
from tensordict.nn import TensorDictModuleBase
from torch import Tensor, nn

from benchmarl_explore.data.transitions import Team, TransitionKeys, Transitions
from benchmarl_explore.errors import UserError

DYNAMICS = ("state", "action", "action_mask", "reward", "next_state")
USUAL = (*DYNAMICS, "observation", "next_observation", "step", "terminated")


class LearnerOutputs(NamedTuple):
    """What a Q-learner made of a batch of transitions, with gradients."""

    values: Tensor
    """``[batch, agents, actions]``"""
    action: Tensor
    """``[batch, agents]``"""
    team_value: Tensor
    """``[batch, 1]``, of that action, in the learner's rescaled units"""


class Bonus(TensorDictModuleBase):
    """An intrinsic reward. Write :meth:`score`, and the other verbs if you need them.

    The learner standardises the score, trains the parameters, logs, and saves the
    ``state_dict``. Called on a TensorDict, a bonus writes its summed score to ``out_key``.

    Attributes:
        reads: the fields of :class:`Transitions` that are fetched from the replay for it. Fewer
            are quicker. Those that come from the learner's networks exist only if named here.
        subspaces: for each column of the score, its name and the state features that it is
            about. The default is one column per feature. Only a weighting reads it.
        cached: the score is too costly for every sampled batch, so it is stored in the replay and
            renewed in rotation.
        scored_once: the score is stored at collection and never renewed, as suits novelty within
            an episode. :meth:`observe` may then return it.
        standardized: the learner is given the score's z-score. False leaves it in its own units.
        penalty_in_rewards: :meth:`penalty_inputs` gives rewards or returns, which the learner
            then rescales as it does the task's.
        least_spread: the z-score divides by at least this, so a score that levels out fades.
        lr: the learning rate for :meth:`loss`.
        gradient_limit: each entry of that loss's gradient is clipped to this, unless it is None.
    """

    reads: Collection[str] = USUAL
    cached = False
    scored_once = False
    standardized = True
    penalty_in_rewards = False
    least_spread = 0.0
    lr = 1e-3
    gradient_limit: float | None = None

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.team = team
        self.subspaces = {name: [index] for index, name in enumerate(team.features)}
        self.tensor_keys = TransitionKeys()
        self.set_keys()

    def set_keys(self, out_key: NestedKey = "intrinsic_reward", **keys: NestedKey) -> None:
        """Choose the key to write, and any of the :class:`TransitionKeys` to read."""
        self.tensor_keys = replace(self.tensor_keys, **keys)
        required = [name for name in DYNAMICS if name in self.reads and name != "action_mask"]
        self.in_keys = [getattr(self.tensor_keys, name) for name in required]
        self.out_keys = [out_key]

    def observe(self, batch: Transitions) -> Tensor | None:
        """See freshly collected transitions, each exactly once. Count here and nowhere else."""
        return None

    def score(self, batch: Transitions) -> Tensor:
        """The bonus, ``[batch, columns]`` or ``[batch, agents, columns]``. It changes nothing."""
        raise NotImplementedError

    def loss(self, batch: Transitions) -> Tensor | None:
        """What to minimise over its own parameters on a replayed batch, if the bonus learns."""
        return None

    def penalty_inputs(self, batch: Transitions) -> Tensor | None:
        """What :meth:`penalty` needs to know of replayed transitions, ``[batch, *]``."""
        return None

    def penalty(self, outputs: LearnerOutputs, inputs: Tensor | None) -> Tensor:
        """A term to add to the TD loss of the learner that gets this bonus, ``[batch]``.

        It is part of the update, so it may depend on its arguments alone.
        """
        raise NotImplementedError

    def heads(self) -> list[tuple[nn.Module, float]]:
        """Modules that add to the exploiter's action values, from the agents' ``embedding``.

        The learner trains them. Each comes with the weight of its mean absolute output in the loss.
        """
        return []

    def focus(self, weights: Tensor) -> None:
        """Called after each causal refresh with one weight per score column, ``[columns]``."""

    def noisy_features(self) -> Tensor | None:
        """Which state features are noise, ``[features]``. Our learners scale such inputs down."""
        return None

    def metrics(self) -> dict[str, float]:
        """Anything more to log after each collected batch."""
        return {}

    def write(self, data: TensorDictBase, score: Tensor) -> TensorDictBase:
        """Write the sum of a score's columns to ``data``, ``[*batch, 1 or agents]``."""
        rows, agents = data.numel(), self.team.n_agents
        if score.shape[:-1] not in ((rows,), (rows, agents)):
            raise UserError(
                f"{type(self).__name__} must score {rows} transitions as [batch, columns] or "
                f"[batch, {agents}, columns], but gave {list(score.shape)}."
            )
        return data.set(self.out_keys[0], score.detach().sum(-1).float().view(*data.batch_size, -1))

    def forward(self, data: TensorDictBase) -> TensorDictBase:
        """Score the transitions in ``data``. See :meth:`write`."""
        return self.write(data, self.score(self.tensor_keys.read(data, self.team)))


class Mixture:
    """Several bonuses that are chosen as one. Each is standardised on its own.

    Args:
        bonuses: by the names under which they are logged.
    """

    def __init__(self, bonuses: dict[str, Bonus]) -> None:
        self.bonuses = bonuses

    def mix(self, progress: float) -> dict[str, float]:
        """The weights of the bonuses that do not weigh one, after a share of the run."""
        return {}
