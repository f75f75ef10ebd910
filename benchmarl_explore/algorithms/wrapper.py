"""Gives any BenchMARL algorithm a bonus."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from benchmarl.algorithms import EnsembleAlgorithmConfig
from benchmarl.algorithms.common import Algorithm, AlgorithmConfig
from benchmarl.experiment.callback import Callback
from tensordict import TensorDictBase

from benchmarl_explore.algorithms.algorithm import add_callbacks, team_layout
from benchmarl_explore.algorithms.bonus_settings import BonusSettings, read_bonus
from benchmarl_explore.algorithms.configs import QmixPlusConfig
from benchmarl_explore.algorithms.ensembles import algorithm_name
from benchmarl_explore.algorithms.shaped_reward import ShapedReward
from benchmarl_explore.errors import UserError


class BonusHooks(Callback):
    """Joins a :class:`ShapedReward` for each of an algorithm's groups to the experiment."""

    def __init__(self, settings: BonusSettings, algorithm: Algorithm) -> None:
        super().__init__()
        self.settings = settings
        self.algorithm = algorithm
        self.rewards: dict[str, ShapedReward] = {}
        self._process_batch = algorithm.process_batch
        algorithm.process_batch = self.process_batch  # type: ignore[method-assign]

    def on_setup(self) -> None:
        """Build the bonuses. An ensemble has made its own replay buffers by now."""
        experiment, learner = self.experiment, QmixPlusConfig.get_from_yaml()
        members = getattr(experiment.algorithm, "algorithms_map", None)
        for group, buffer in experiment.replay_buffers.items():
            if members is None or members[group] is self.algorithm:
                layout = team_layout(experiment, group, learner)
                self.rewards[group] = ShapedReward(self.settings, experiment, layout)
                if not experiment.on_policy:
                    buffer.append_transform(self.rewards[group].sampled)

    def process_batch(self, group: str, batch: TensorDictBase) -> TensorDictBase:
        """The algorithm's own, after the bonus has seen the batch."""
        return self._process_batch(group, self.rewards[group].collected(batch))

    def on_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Save the bonuses."""
        state_dict |= {f"bonus_{group}": part.state_dict() for group, part in self.rewards.items()}

    def on_load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the bonuses. Only our collector can carry on with the episodes under way."""
        collector = getattr(self.experiment, "collector", None)
        same_episodes = getattr(collector, "current", None) is not None
        try:
            for group, part in self.rewards.items():
                part.load_state_dict(state_dict[f"bonus_{group}"], same_episodes)
        except (KeyError, RuntimeError) as error:
            name = self.settings.name
            raise UserError(f"The checkpoint is not of a run with bonus={name}.") from error


@dataclass
class WithBonusConfig(AlgorithmConfig):
    """Another package's algorithm with a bonus. :func:`with_bonus` makes it.

    Args:
        learner: the algorithm's config.
        bonus: the settings of ``conf/bonus``.
    """

    learner: Any
    bonus: dict[str, Any]

    def __post_init__(self) -> None:
        BonusSettings.of(self.bonus)  # Refuses bad settings before an environment is built.

    @property
    def full_name(self) -> str:
        """The key in results files."""
        return f"{algorithm_name(self.learner)}+{BonusSettings.of(self.bonus).name}"

    def get_algorithm(self, experiment: Any) -> Algorithm:
        """The learner's own algorithm, with the hooks attached."""
        algorithm = self.learner.get_algorithm(experiment)
        add_callbacks(experiment, BonusHooks(BonusSettings.of(self.bonus), algorithm))
        experiment.algorithm_name = algorithm_name(experiment.algorithm_config)
        return algorithm

    def associated_class(self) -> type[Algorithm]:  # type: ignore[override]
        """The learner's."""
        return self.learner.associated_class()

    def on_policy(self) -> bool:  # type: ignore[override]
        """The learner's."""
        return self.learner.on_policy()

    def supports_continuous_actions(self) -> bool:  # type: ignore[override]
        """The learner's."""
        return self.learner.supports_continuous_actions()

    def supports_discrete_actions(self) -> bool:  # type: ignore[override]
        """The learner's."""
        return self.learner.supports_discrete_actions()

    def has_independent_critic(self) -> bool:  # type: ignore[override]
        """The learner's."""
        return self.learner.has_independent_critic()

    def has_centralized_critic(self) -> bool:  # type: ignore[override]
        """The learner's."""
        return self.learner.has_centralized_critic()


def with_bonus(
    algorithm: AlgorithmConfig, bonus: str | Mapping[str, Any], **changes: Any
) -> AlgorithmConfig:
    """``algorithm`` with a bonus, as ``bonus=`` gives it. The config that is passed is unchanged.

    Args:
        algorithm: a stock config, one of ours, a third party's, or an ensemble of them.
        bonus: a name such as ``tmae``, a YAML file, or a mapping with a ``_target_``.
        changes: settings of the bonus, such as ``weight=2`` or ``shaping={"half_life": 100}``.
    """
    if isinstance(algorithm, EnsembleAlgorithmConfig):
        members = algorithm.algorithm_configs_map.items()
        return EnsembleAlgorithmConfig({k: with_bonus(v, bonus, **changes) for k, v in members})
    if isinstance(algorithm, QmixPlusConfig | WithBonusConfig) and algorithm.bonus is not None:
        raise UserError(f"{algorithm.full_name} has a bonus already. A Mixture can hold several.")
    if isinstance(algorithm, QmixPlusConfig):
        return replace(algorithm, bonus=read_bonus(bonus, **changes))
    return WithBonusConfig(algorithm, read_bonus(bonus, **changes))
