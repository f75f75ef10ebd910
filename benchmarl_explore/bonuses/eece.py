"""EECE's intrinsic reward: two bonuses on one ensemble, and the schedule that mixes them."""

import math
from dataclasses import dataclass
from typing import Any, cast

from omegaconf import OmegaConf

from benchmarl_explore.bonuses.base import Bonus, Mixture
from benchmarl_explore.bonuses.dynamics import Cooperation, InformationGain
from benchmarl_explore.bonuses.models.ensemble import DynamicsEnsemble
from benchmarl_explore.data.transitions import Team
from benchmarl_explore.errors import require, require_not_negative, require_positive, require_share


@dataclass
class EnsembleSettings:
    """EECE's dynamics models."""

    size: int
    hidden: list[int]
    action_embedding: int
    lr: float
    noise: float


@dataclass
class EeceSettings:
    """What ``algorithm=eece`` and ``bonus=eece`` share. Their YAML files give the meanings."""

    ensemble: EnsembleSettings
    alpha_start: float
    alpha_min: float
    kappa: float
    task_weight: float
    cache_cooperation: bool

    def check(self, prefix: str) -> None:
        """Refuse values that are out of range, naming them after ``prefix``."""
        ensemble, name = self.ensemble, f"{prefix}.ensemble"
        require_share(self, prefix, "alpha_start", "alpha_min")
        require_not_negative(self, prefix, "kappa")
        require(ensemble.size >= 2, f"{name}.size", ensemble.size, "at least 2")
        widths = all(width > 0 for width in ensemble.hidden)
        require(widths, f"{name}.hidden", ensemble.hidden, "a list of positive widths")
        require_positive(ensemble, name, "action_embedding", "lr", "noise")

    def make_bonuses(self, team: Team) -> dict[str, Bonus]:
        """The two bonuses on one ensemble, less any whose weight is always zero."""
        models = self.ensemble
        ensemble = DynamicsEnsemble(team, models.size, models.hidden, models.action_embedding)
        bonuses: dict[str, Bonus] = {}
        if max(self.alpha_start, self.alpha_min) > 0:
            bonuses["information_gain"] = InformationGain(team, ensemble, models.noise)
        if min(self.alpha_start, self.alpha_min) < 1:
            bonuses["cooperation"] = Cooperation(
                team, ensemble, models.noise, not bonuses, self.task_weight, self.cache_cooperation
            )
        for bonus in bonuses.values():
            bonus.lr = models.lr
        return bonuses

    def schedules(self, progress: float) -> dict[str, float]:
        """Alpha of Eq. 9."""
        left = math.exp(-self.kappa * progress)
        return {"alpha": self.alpha_min + (self.alpha_start - self.alpha_min) * left}

    def mix(self, progress: float) -> dict[str, float]:
        """Alpha for information gain, and the rest for cooperation."""
        alpha = self.schedules(progress)["alpha"]
        return {"information_gain": alpha, "cooperation": 1 - alpha}


class EeceMixture(Mixture):
    """``bonus=eece``. Its keyword arguments are the fields of :class:`EeceSettings`."""

    def __init__(self, team: Team, **settings: Any) -> None:
        typed = OmegaConf.merge(OmegaConf.structured(EeceSettings), settings)
        self.settings = cast(EeceSettings, OmegaConf.to_object(typed))
        self.settings.check("bonus")
        super().__init__(self.settings.make_bonuses(team))

    def mix(self, progress: float) -> dict[str, float]:
        """See :meth:`EeceSettings.mix`."""
        return self.settings.mix(progress)
