"""The ``AlgorithmConfig`` of each algorithm."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self, cast

from benchmarl.algorithms.common import AlgorithmConfig
from omegaconf import OmegaConf

from benchmarl_explore import migration, yaml_files
from benchmarl_explore.algorithms.algorithm import TeamLearner
from benchmarl_explore.algorithms.ices import IcesSettings
from benchmarl_explore.algorithms.settings import LearnerSettings
from benchmarl_explore.algorithms.smmae import SmmaeSettings
from benchmarl_explore.bonuses import Bonus, Team
from benchmarl_explore.bonuses.eece import (
    EeceSettings,
    EnsembleSettings,  # noqa: F401  A stored config.pkl names it here.
)
from benchmarl_explore.errors import (
    UserError,
    unknown,
)


def _leaves(node: Any, name: str = "") -> dict[str, Any]:
    """The values of a nested mapping by their dotted names."""
    if not isinstance(node, dict):
        return {name.lstrip("."): node}
    return {k: v for key, item in node.items() for k, v in _leaves(item, f"{name}.{key}").items()}


@dataclass
class QmixPlusConfig(LearnerSettings, AlgorithmConfig):
    """The learner with a QMIX mixer and no bonus. The other configs extend it."""

    default_name: ClassVar[str] = "qmix_plus"

    @classmethod
    def get_from_yaml(cls, path: str | None = None) -> Self:
        """The defaults, or what a file changes in them.

        Args:
            path: a YAML file, or the name of a shipped variant such as ``eece_no_dp``.
        """
        names = [cls.default_name] if path is None else [cls.default_name, str(path)]
        layers = []
        for name in names:
            file = name if name.endswith((".yaml", ".yml")) else yaml_files.find("algorithm", name)
            if file is None:
                raise unknown(
                    "algorithm", name, (p.stem for p in yaml_files.CONF.glob("algorithm/*"))
                )
            layers.append(yaml_files.read(file, "algorithm"))
        return cast(Self, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(cls), *layers)))

    def refuse_unused(self, recurrent: bool, given: Mapping[str, Any] | None = None) -> None:
        """Refuse a setting without effect that is in ``given``, or is not at its default.

        Args:
            recurrent: whether the agents' model is.
            given: the values that the user set, by their dotted names.
        """
        variant = yaml_files.CONF / "algorithm" / f"{self.name}.yaml"
        names = ["qmix_plus", self.default_name, *[self.name] * variant.is_file()]
        files = [yaml_files.read(variant.with_stem(name), "algorithm") for name in names]
        defaults = [_leaves(OmegaConf.to_container(file)) for file in files]
        defaults.append(migration.EARLIER_DEFAULTS.get(self.default_name, {}))
        unused, named = self.unused(recurrent), _leaves(dict(given or {}))
        for name, value in _leaves(asdict(self)).items():
            needs = unused.get(name) or unused.get(name.split(".")[0])
            shipped = [known[name] for known in defaults if name in known]
            default = value in shipped or any("${" in str(known) for known in shipped)
            if needs and (name in named or not default):
                raise UserError(
                    f"algorithm.{name}={value} would have no effect on {self.name}: "
                    f"it needs {needs}."
                )

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(migration.pickled_settings(state))
        self.__post_init__()

    def get_algorithm(self, experiment: Any) -> TeamLearner:
        """Build the learner for ``experiment``."""
        return TeamLearner.of(self, experiment)

    @staticmethod
    def associated_class() -> type[TeamLearner]:
        """Every config builds the same learner."""
        return TeamLearner

    @staticmethod
    def on_policy() -> bool:
        """It learns from replay."""
        return False

    def supports_continuous_actions(self) -> bool:  # type: ignore[override]
        """Only when asked to, since BenchMARL would prefer them wherever a task has both."""
        return self.continuous_actions

    def supports_discrete_actions(self) -> bool:  # type: ignore[override]
        """The default."""
        return not self.continuous_actions


@dataclass
class VdnPlusConfig(QmixPlusConfig):
    """The learner with a VDN mixer and no bonus."""

    default_name: ClassVar[str] = "vdn_plus"


@dataclass
class TmaeConfig(QmixPlusConfig):
    """TMAE: subspace counts, weighted by causal effect and added to the reward."""

    default_name: ClassVar[str] = "tmae"


@dataclass
class EeceConfig(EeceSettings, QmixPlusConfig):
    """EECE: information gain and cooperation, learnt by a separate explorer."""

    default_name: ClassVar[str] = "eece"

    def validate(self) -> None:
        """Refuse values that are out of range."""
        super().validate()
        self.check("algorithm")

    @property
    def has_bonus(self) -> bool:
        """Always."""
        return True

    def make_bonuses(self, team: Team) -> dict[str, Bonus]:
        """EECE's two, and any others."""
        return super().make_bonuses(team) | QmixPlusConfig.make_bonuses(self, team)


@dataclass
class ScoutConfig(QmixPlusConfig):
    """Scout: causally weighted counts, learnt by an explorer that plays whole episodes."""

    default_name: ClassVar[str] = "scout"


@dataclass
class IcesConfig(IcesSettings, QmixPlusConfig):
    """ICES: an exploring actor that is paid each agent's contribution to the change of state."""

    default_name: ClassVar[str] = "ices"


@dataclass
class SmmaeConfig(SmmaeSettings, QmixPlusConfig):
    """SMMAE: each agent seeks rare observations, as often as the team's coordination allows."""

    default_name: ClassVar[str] = "smmae"


@dataclass
class QplexConfig(QmixPlusConfig):
    """The learner with QPLEX's mixer and no bonus."""

    default_name: ClassVar[str] = "qplex"


@dataclass
class CdsConfig(QmixPlusConfig):
    """CDS: each agent has a head of its own, and is paid for being told from the others."""

    default_name: ClassVar[str] = "cds"


@dataclass
class EmcConfig(QmixPlusConfig):
    """EMC: curiosity about the agents' values, and a memory of the best returns."""

    default_name: ClassVar[str] = "emc"


@dataclass
class FoxConfig(QmixPlusConfig):
    """FoX: counts of the team's formations, and agents that learn to infer them."""

    default_name: ClassVar[str] = "fox"


SCHEMAS = {
    cls.default_name: cls
    for cls in (
        QmixPlusConfig,
        VdnPlusConfig,
        EeceConfig,
        TmaeConfig,
        ScoutConfig,
        IcesConfig,
        SmmaeConfig,
        QplexConfig,
        CdsConfig,
        EmcConfig,
        FoxConfig,
    )
}
