"""The settings of the learner. ``conf/algorithm`` holds their defaults and meanings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from benchmarl_explore.bonuses import Bonus, CausalWeighting, Team
from benchmarl_explore.errors import (
    UserError,
    require,
    require_not_negative,
    require_positive,
    require_share,
)
from benchmarl_explore.objectives.learner import Shaping


def _build(setting: str, node: Mapping[str, Any], first: object) -> Any:
    require("_target_" in node, setting, node, "a mapping with a _target_")
    try:
        make = instantiate(node, _partial_=True, _convert_="all")
        return make(first)
    except (InstantiationException, TypeError) as error:
        raise UserError(f"{setting}: {str(error).splitlines()[0]}") from error


@dataclass
class ExplorerSettings:
    """The second policy, which learns from the bonuses alone."""

    beta: float
    beta_min: float
    anneal_frames: int | None
    temperature: float
    gamma: float
    n_steps: int
    use_state: bool


@dataclass
class LearnerSettings:
    """A choice of bonuses, of their weighting and of how they enter, on one Q-learner."""

    name: str
    mixer: str
    mixing_embed_dim: int
    hypernet_dim: int
    double_q: bool
    n_steps: int
    td_lambda: float
    whole_episodes: bool
    agent_id: bool
    last_action: bool
    return_scale: float
    success_fraction: float
    success_memory: int
    bonuses: dict[str, Any]
    weighting: dict[str, Any] | None
    shaping: Shaping
    dual_policy: bool
    explorer: ExplorerSettings
    model_update_ratio: float
    model_batch_size: int
    rescore_ratio: float
    cuda_graph: bool
    compile: bool

    def validate(self) -> None:
        """Refuse values that are out of range."""
        require(self.mixer in ("qmix", "vdn"), "algorithm.mixer", self.mixer, "qmix or vdn")
        named = self.name.replace("-", "_").replace(".", "_").isidentifier()
        require(named, "algorithm.name", self.name, "letters, digits and underscores")
        sizes = ("mixing_embed_dim", "hypernet_dim", "success_memory", "model_batch_size")
        require_positive(self, "algorithm", *sizes, "n_steps", "return_scale", "model_update_ratio")
        require_share(self, "algorithm", "td_lambda", "success_fraction")
        require_not_negative(self, "algorithm", "rescore_ratio")
        require_positive(self.shaping, "algorithm.shaping", "half_life")
        require_not_negative(self.shaping, "algorithm.shaping", "scale", "final_scale")
        require_positive(self.explorer, "algorithm.explorer", "temperature", "n_steps")
        require_share(self.explorer, "algorithm.explorer", "beta", "beta_min", "gamma")

    def make_bonuses(self, team: Team) -> dict[str, Bonus]:
        """The bonuses by name."""
        nodes = {name: node for name, node in self.bonuses.items() if node is not None}
        return {
            name: _build(f"algorithm.bonuses.{name}", node, team) for name, node in nodes.items()
        }

    def weigh(self, bonus: Bonus) -> Bonus | CausalWeighting:
        """``bonus`` inside the chosen weighting. With none, its columns weigh the same."""
        return (
            bonus
            if self.weighting is None
            else _build("algorithm.weighting", self.weighting, bonus)
        )

    def mix(self, progress: float) -> dict[str, float]:
        """The weights of the bonuses that do not weigh one, after a share of the run."""
        return {}

    def schedules(self, progress: float) -> dict[str, float]:
        """The values behind :meth:`mix`, to be logged."""
        return {}
