"""The settings of the learner. ``conf/algorithm`` holds their defaults and meanings."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Any

from benchmarl_explore.acting.coordination import AdaptiveChance
from benchmarl_explore.algorithms.bonus_settings import BonusSettings, ShapingSettings
from benchmarl_explore.algorithms.explorer import value_learner
from benchmarl_explore.algorithms.parts import build
from benchmarl_explore.bonuses import Bonus, Team, Weighting
from benchmarl_explore.errors import require, require_not_negative, require_positive, require_share
from benchmarl_explore.networks.inputs import AgentInputs
from benchmarl_explore.objectives.q_learner import QLearner
from benchmarl_explore.schedules import Scheduled

if TYPE_CHECKING:
    from benchmarl_explore.algorithms.group import GroupLearner


def _set(settings: object, *names: str) -> list[str]:
    """Those of the named settings that are not null."""
    return [name for name in names if getattr(settings, name) is not None]


@dataclass
class ExplorerSettings:
    """The second policy, which learns from the bonuses."""

    rule: Any
    beta: float
    beta_min: float
    schedule: Any
    anneal_frames: int | None
    temperature: float
    mixer: Any
    sampler: Any
    gamma: float | None
    n_steps: int | None
    use_state: bool
    bonus_scale: float
    final_weight: float


@dataclass
class WanderSettings:
    """The arguments of the ``episode`` rule."""

    chance: float
    longest: int


@dataclass
class FrontierSettings:
    """The arguments of the ``frontier`` sampler."""

    share: float
    half_life: int | None
    candidates: int
    lead: int


@dataclass
class LearnerSettings:
    """A Q-learner, and a choice of the parts around it."""

    name: str
    mixer: Any
    mixing_embed_dim: int
    hypernet_dim: int
    double_q: bool
    n_steps: int
    final_n_steps: int | None
    td_lambda: float
    whole_episodes: bool
    sequence_steps: int
    target_speed: float
    value_ceiling: bool
    final_lr: float
    agent_id: bool
    last_action: bool
    scale_pixels: bool
    max_state_features: int | None
    continuous_actions: bool
    action_bins: int
    factor_actions: bool
    return_scale: float
    success_fraction: float
    success_memory: int
    sampler: Any
    frontier: FrontierSettings
    compile: bool | None
    cuda_graph: bool
    bonuses: dict[str, Any]
    weighting: dict[str, Any] | None
    model_update_ratio: float
    model_batch_size: int | None
    rescore_ratio: float
    shaping: ShapingSettings
    dual_policy: bool
    explorer: ExplorerSettings
    wander: WanderSettings
    gain_weight: float
    patience: int | None
    bonus: dict[str, Any] | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Mapping) and is_dataclass(kind := field.type):
                setattr(self, field.name, kind(**value))  # type: ignore[operator]

    def validate(self) -> None:
        """Refuse values that are out of range."""
        named = self.name.replace("-", "_").replace(".", "_").isidentifier()
        require(named, "algorithm.name", self.name, "letters, digits and underscores")
        sizes = ["mixing_embed_dim", "hypernet_dim", "success_memory"]
        sizes += _set(self, "final_n_steps", "max_state_features", "patience", "model_batch_size")
        rates = ("return_scale", "model_update_ratio", "target_speed", "final_lr")
        require_positive(self, "algorithm", *sizes, *rates, "n_steps", "sequence_steps")
        require(self.action_bins > 1, "algorithm.action_bins", self.action_bins, "at least 2")
        require_share(self, "algorithm", "td_lambda", "success_fraction", "gain_weight", "final_lr")
        require_not_negative(self, "algorithm", "rescore_ratio")
        require_positive(self.shaping, "algorithm.shaping", "half_life")
        require_not_negative(self.shaping, "algorithm.shaping", "scale", "final_scale")
        explorer, prefix = self.explorer, "algorithm.explorer"
        require_positive(explorer, prefix, "temperature", *_set(explorer, "n_steps"))
        require_share(
            explorer, prefix, "beta", "beta_min", *_set(explorer, "gamma"), "final_weight"
        )
        require_not_negative(explorer, prefix, "anneal_frames", "bonus_scale")
        if self.bonus is not None:
            BonusSettings.of(self.bonus).refuse_host_settings(self.name)

    @property
    def full_name(self) -> str:
        """The key in results files, which also names what ``bonus=`` has added."""
        return self.name + ("" if self.bonus is None else f"+{BonusSettings.of(self.bonus).name}")

    @property
    def has_bonus(self) -> bool:
        """Whether there is any intrinsic reward."""
        return any(node is not None for node in (self.bonus, *self.bonuses.values()))

    @property
    def has_explorer(self) -> bool:
        """Whether a second policy learns from the bonuses."""
        return self.has_bonus and self.dual_policy

    def unused(self, recurrent: bool) -> dict[str, str]:
        """The settings that the others leave without effect, each with what it would need."""
        explorer, sequences = self.explorer, recurrent or self.whole_episodes
        mixers = [self.mixer, explorer.mixer if self.has_explorer else None]
        samplers = [self.sampler, explorer.sampler if self.has_explorer else None]
        conditions = {
            "a bonus in algorithm.bonuses": (
                self.has_bonus,
                "weighting dual_policy model_update_ratio model_batch_size rescore_ratio shaping",
            ),
            "a bonus and algorithm.dual_policy=true": (
                self.has_explorer,
                "explorer wander gain_weight patience",
            ),
            "algorithm.dual_policy=false": (not self.has_explorer, "shaping"),
            "algorithm.explorer.rule=episode": (explorer.rule == "episode", "wander"),
            "algorithm.explorer.schedule=linear": (
                explorer.schedule == "linear",
                "explorer.anneal_frames",
            ),
            "algorithm.shaping.schedule=rewarded_episodes, discoveries or discoveries_late": (
                self.shaping.schedule in ("rewarded_episodes", "discoveries", "discoveries_late"),
                "shaping.half_life",
            ),
            "an algorithm.shaping.schedule other than constant": (
                self.shaping.schedule != "constant",
                "shaping.final_scale",
            ),
            "a bonus and algorithm.sampler=frontier": (
                self.has_bonus and "frontier" in samplers,
                "frontier",
            ),
            "algorithm.mixer=qmix": ("qmix" in mixers, "mixing_embed_dim"),
            "algorithm.mixer=qmix or qplex": (
                "qmix" in mixers or "qplex" in mixers,
                "hypernet_dim",
            ),
            "a recurrent model or algorithm.whole_episodes=true": (
                sequences,
                "td_lambda sequence_steps",
            ),
            "a model without memory and algorithm.whole_episodes=false": (
                not sequences,
                "n_steps final_n_steps",
            ),
        }
        unmet = [(needs, names) for needs, (met, names) in conditions.items() if not met]
        return {name: needs for needs, names in reversed(unmet) for name in names.split()}

    def make_bonuses(self, team: Team) -> dict[str, Bonus]:
        """The bonuses by name."""
        nodes = {name: node for name, node in self.bonuses.items() if node is not None}
        return {k: build(f"algorithm.bonuses.{k}", node, Bonus, team) for k, node in nodes.items()}

    def weigh(self, bonus: Bonus) -> Bonus | Weighting:
        """``bonus`` inside the chosen weighting. With none, its columns weigh the same."""
        if self.weighting is None:
            return bonus
        return build("algorithm.weighting", self.weighting, Weighting, bonus)

    def explorer_learner(self, group: "GroupLearner", inputs: AgentInputs) -> QLearner:
        """What trains the explorer of ``group``, whose agents read ``inputs``."""
        return value_learner(group, inputs)

    def explorer_chance(self, group: "GroupLearner", beta: Scheduled) -> AdaptiveChance | None:
        """What gives each agent a share of its own in the place of ``beta``, if anything."""
        return None

    def mix(self, progress: float) -> dict[str, float]:
        """The weights of the bonuses that do not weigh one, after a share of the run."""
        return {}

    def schedules(self, progress: float) -> dict[str, float]:
        """The values behind :meth:`mix`, to be logged."""
        return {}
