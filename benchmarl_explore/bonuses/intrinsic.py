"""A team's intrinsic reward: its bonuses, trained, standardised and summed."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from benchmarl_explore.bonuses.base import Bonus
from benchmarl_explore.bonuses.weighting import Weighting
from benchmarl_explore.data.normalizers import MovingMoments
from benchmarl_explore.data.transitions import Transitions

Scores = Mapping[str, Tensor]
"""Raw scores by the name of their bonus, each ``[batch, 1 or agents]``."""


class Term(nn.Module):
    """One bonus, with its weighting, the moments of its score, and its optimiser."""

    def __init__(self, name: str, scorer: Bonus | Weighting) -> None:
        super().__init__()
        self.name = name
        self.scorer = scorer
        self.moments = MovingMoments()
        trainable = [parameter for parameter in self.bonus.parameters() if parameter.requires_grad]
        self.learns = bool(trainable)
        self.optimizer = torch.optim.Adam([{"params": trainable}], self.bonus.lr, fused=True)

    @property
    def bonus(self) -> Bonus:
        """The bonus, without its weighting."""
        return self.scorer.bonus if isinstance(self.scorer, Weighting) else self.scorer

    @property
    def stored(self) -> bool:
        """Whether its scores are kept beside the transitions."""
        return self.bonus.cached or self.bonus.scored_once

    @torch.no_grad()
    def observe(self, batch: Transitions) -> Tensor | None:
        """Show it fresh transitions. Returns their scores, if it gives them now."""
        data = self.bonus.tensor_keys.write(batch)
        if isinstance(self.scorer, Weighting):
            data = self.scorer.inv(data)
        elif (score := self.scorer.observe(batch)) is not None and self.bonus.scored_once:
            data = self.bonus.write(data, score)
        return data.get(self.bonus.out_keys[0], None)

    @torch.no_grad()
    def score(self, batch: Transitions) -> Tensor:
        """``[batch, 1 or agents]``."""
        return self.scorer(self.bonus.tensor_keys.write(batch)).get(self.bonus.out_keys[0])

    def standardize(self, score: Tensor) -> Tensor:
        """``score`` as the learner is to be given it."""
        if not self.bonus.standardized:
            return score
        return (score - self.moments.mean) / self.moments.std.clamp(min=self.bonus.least_spread)

    def learn(self, batch: Transitions, batch_size: int) -> float | None:
        """Take a step on each slice of ``batch``. Returns the mean loss, if the bonus has one."""
        batch = self.bonus.tensor_keys.read(self.bonus.tensor_keys.write(batch), self.bonus.team)
        losses = []
        for start in range(0, batch.size, batch_size):
            loss = self.bonus.loss(batch.select(slice(start, start + batch_size)))
            if loss is None:
                return None
            loss.backward()
            if (limit := self.bonus.gradient_limit) is not None:
                nn.utils.clip_grad_value_(self.optimizer.param_groups[0]["params"], limit)
            self.optimizer.step()
            self.optimizer.zero_grad()
            losses.append(loss.detach())
        return float(torch.stack(losses).mean())

    def get_extra_state(self) -> dict[str, Any]:
        """The optimiser's state."""
        return self.optimizer.state_dict()

    def set_extra_state(self, state: Any) -> None:
        """Take the state of :meth:`get_extra_state`."""
        self.optimizer.load_state_dict(state)


class IntrinsicReward(nn.ModuleDict):
    """A weighted sum of standardised bonuses, for any learner.

    After each collected batch its host calls :meth:`observe`, :meth:`learn` and
    :meth:`calibrate`, and keeps the scores of the ``stored`` terms beside the transitions.
    Between those calls, the reward of a transition depends on that transition alone.

    Args:
        scorers: the bonuses by name, each perhaps inside a weighting.
        mix: from the share of the run that is done, to weights by name. Others weigh one.
    """

    def __init__(
        self,
        scorers: Mapping[str, Bonus | Weighting],
        mix: Callable[[float], Mapping[str, float]] | None = None,
    ) -> None:
        # The prefix keeps a user's name, such as "values", from clashing with a method's.
        super().__init__({f"bonus_{name}": Term(name, part) for name, part in scorers.items()})
        self.mix = mix
        self.weights: Mapping[str, float] = {}

    @property
    def terms(self) -> list[Term]:
        """The bonuses, in order."""
        return list(self.values())  # type: ignore[arg-type]

    def reads(self, which: Callable[[Term], bool] = bool) -> set[str]:
        """The fields of :class:`Transitions` that the chosen terms need."""
        return {field for term in self.terms if which(term) for field in term.bonus.reads}

    def observe(self, batch: Transitions, progress: float) -> dict[str, Tensor]:
        """Take in freshly collected transitions. Returns the :data:`Scores` to store."""
        self.weights = self.mix(progress) if self.mix else {}
        given = [(term, term.observe(batch)) for term in self.terms]
        return {
            term.name: term.score(batch) if score is None else score
            for term, score in given
            if term.stored
        }

    def learn(self, batch: Transitions, batch_size: int) -> dict[str, float]:
        """Train the bonuses on replayed transitions. Returns their losses, to be logged."""
        losses = {term.name: term.learn(batch, batch_size) for term in self.terms if term.learns}
        return {f"loss_{name}": loss for name, loss in losses.items() if loss is not None}

    def _scores(self, batch: Transitions, stored: Scores) -> list[tuple[Term, Tensor]]:
        return [(t, stored[t.name] if t.stored else t.score(batch)) for t in self.terms]

    def calibrate(self, batch: Transitions, stored: Scores, valid: Tensor) -> None:
        """Move each score's mean and spread towards those of the ``valid`` replayed transitions."""
        for term, score in self._scores(batch, stored):
            term.moments.update(score[valid].flatten())

    def forward(self, batch: Transitions, stored: Scores) -> Tensor:
        """The reward, ``[batch, 1]``, or ``[batch, agents]`` if a bonus scores each agent."""
        first, *others = (
            term.standardize(score) * self.weights.get(term.name, 1.0)
            for term, score in self._scores(batch, stored)
        )
        return sum(others, first)

    def noisy_features(self) -> Tensor | None:
        """The state features that some bonus takes for noise, or None if there are none."""
        masks = [term.bonus.noisy_features() for term in self.terms]
        found = [mask for mask in masks if mask is not None and mask.any()]
        return torch.stack(found).any(0) if found else None

    def metrics(self) -> dict[str, float]:
        """The bonuses' metrics, and the recent mean and spread of each raw score."""
        logs: dict[str, float] = {}
        for term in self.terms:
            logs |= term.scorer.metrics()
            logs[f"bonus/{term.name}"] = float(term.moments.mean)
            logs[f"bonus/{term.name}_std"] = float(term.moments.std)
        return logs
