"""The settings that ``bonus=`` chooses. ``conf/bonus`` holds their defaults and meanings."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, Self, cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from benchmarl_explore import yaml_files
from benchmarl_explore.algorithms.parts import build
from benchmarl_explore.bonuses import Bonus, Mixture, Team, Weighting
from benchmarl_explore.errors import (
    UserError,
    require,
    require_not_negative,
    require_positive,
    unknown,
)

HOST_SETTINGS = ("shaping", "model_update_ratio", "model_batch_size", "rescore_ratio")
"""Those that our learners have among their own."""


@dataclass
class ShapingSettings:
    """The size of a bonus beside the task's reward.

    A size is what staying one standard deviation above the mean bonus for the learner's whole
    horizon is worth, as a share of the run's reward unit.
    """

    scale: float
    final_scale: float
    schedule: Any
    half_life: int


def shipped_bonuses() -> list[str]:
    """The values of ``bonus=`` that name a bonus."""
    names = {path.stem for path in yaml_files.CONF.glob("bonus/*.yaml")}
    return sorted(names - {"none", "custom"})


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OmegaConfBaseException as error:
        raise UserError(f"bonus.{error.full_key}: {str(error).splitlines()[0]}") from error


def read_bonus(choice: str | Mapping[str, Any], **changes: Any) -> dict[str, Any]:
    """Every setting of a bonus, from its name, a YAML file or a mapping with a ``_target_``."""
    given: Any = choice
    if isinstance(choice, str):
        file = choice if choice.endswith((".yaml", ".yml")) else yaml_files.find("bonus", choice)
        if file is None:
            raise unknown("bonus", choice, shipped_bonuses())
        given = yaml_files.read(file, "bonus")
    defaults = yaml_files.read(yaml_files.CONF / "bonus" / "custom.yaml", "bonus")
    with _explained():
        merged = OmegaConf.merge(defaults, given, changes)
        node = OmegaConf.to_container(merged, resolve=True, throw_on_missing=True)
    return cast(dict[str, Any], node)


@dataclass
class BonusSettings:
    """One bonus, and what a stock algorithm needs in order to learn from it.

    Attributes:
        part: the ``_target_`` and its arguments, which stand beside the others in the config.
    """

    name: str
    part: dict[str, Any]
    weight: float
    weighting: dict[str, Any] | None
    shaping: ShapingSettings
    model_update_ratio: float
    model_batch_size: int
    rescore_ratio: float

    @classmethod
    def of(cls, choice: str | Mapping[str, Any]) -> Self:
        """The checked settings. ``choice`` is as for :func:`read_bonus`."""
        part = read_bonus(choice)
        node = {field.name: part.pop(field.name) for field in fields(cls) if field.name != "part"}
        node["name"] = node["name"] or str(part["_target_"]).rpartition(".")[2].lower()
        with _explained():
            typed = OmegaConf.merge(OmegaConf.structured(cls), node, {"part": part})
        self = cast(Self, OmegaConf.to_object(typed))
        named = self.name.replace("-", "_").isidentifier()
        require(named, "bonus.name", self.name, "letters, digits and underscores")
        require_not_negative(self, "bonus", "weight", "rescore_ratio")
        require_positive(self, "bonus", "model_update_ratio", "model_batch_size")
        require_not_negative(self.shaping, "bonus.shaping", "scale", "final_scale")
        require_positive(self.shaping, "bonus.shaping", "half_life")
        return self

    def refuse_host_settings(self, learner: str) -> None:
        """Refuse changes to the settings that ``learner``, one of ours, decides by itself."""
        defaults = self.of(self.part)
        for name in HOST_SETTINGS:
            if getattr(self, name) != getattr(defaults, name):
                raise UserError(
                    f"bonus.{name} would have no effect on {learner}: set algorithm.{name}."
                )


class ChosenBonus:
    """The chosen bonus, built for one team, as the arguments of an ``IntrinsicReward``.

    Args:
        settings: which bonus.
        team: the team's sizes.
        taken: the names of the learner's other bonuses.
    """

    def __init__(self, settings: BonusSettings, team: Team, taken: Collection[str] = ()) -> None:
        with _explained():
            part = build("bonus", settings.part, object, team)
        target = settings.part["_target_"]
        require(isinstance(part, Bonus | Mixture), "bonus._target_", target, "a Bonus")
        self.weight = settings.weight
        self.mixture = part if isinstance(part, Mixture) else Mixture({settings.name: part})
        self.names = {name: name + "_added" * (name in taken) for name in self.mixture.bonuses}
        self.scorers: dict[str, Bonus | Weighting] = {
            self.names[name]: bonus
            if settings.weighting is None
            else build("bonus.weighting", settings.weighting, Weighting, bonus)
            for name, bonus in self.mixture.bonuses.items()
        }

    def mix(self, progress: float) -> dict[str, float]:
        """The weight of each of ``scorers``, after a share of the run."""
        weights = self.mixture.mix(progress)
        return {key: self.weight * weights.get(name, 1.0) for name, key in self.names.items()}
