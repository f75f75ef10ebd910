"""Says why a run has ended without success, and what to try."""

import math
from statistics import fmean
from typing import Any

import torch
from benchmarl.experiment.callback import Callback
from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.metrics import successes
from benchmarl_explore.tasks import SUCCESS, ExploreTask

FEW_REWARDS = 8
"""Costs that take more values than this are dense, so no one reward is there to be found."""
NAMES_SHOWN = 8


def team_reward(data: TensorDictBase, groups: Any) -> Tensor:
    """The mean reward of the agents at each step, in the shape of ``data``."""
    rewards = [data.get(("next", g, "reward"), data.get(("next", "reward"), None)) for g in groups]
    return torch.stack([r.detach().reshape(*data.shape, -1).mean(-1) for r in rewards]).mean(0)


class Diagnosis(Callback):
    """Gathers what :meth:`explain` needs. ``facts`` is None if the run's start was not seen."""

    def __init__(self) -> None:
        super().__init__()
        self.facts: dict[str, Any] | None = {
            "successes": 0,
            "terminations": 0,
            "rewarded_steps": 0,
            "reward_values": [],
            "best_return": -math.inf,
            "worst_return": math.inf,
        }

    def _features(self, data: TensorDictBase) -> list[Tensor]:
        """The state, or else all the observations, in parts of ``[steps, features]``."""
        spec = self.experiment.state_spec or self.experiment.observation_spec
        return [data.get(key).detach().reshape(data.numel(), -1) for key in spec.keys(True, True)]

    def on_batch_collected(self, batch: TensorDictBase) -> None:
        """Count rewards and successes, and see which features change."""
        if (facts := self.facts) is None:
            return
        after, reward = batch.get("next"), team_reward(batch, self.experiment.group_map)
        done = after.get("done").reshape(batch.shape)
        facts["terminations"] += int(after.get("terminated").sum())
        if (success := after.get(SUCCESS, None)) is not None:
            facts["successes"] += int((done & success.reshape(batch.shape).bool()).sum())
        facts["rewarded_steps"] += int((reward > 0).sum())
        if len(values := facts["reward_values"]) <= FEW_REWARDS:
            facts["reward_values"] = sorted({*values, *reward.unique().tolist()})[: FEW_REWARDS + 1]
        for name, pick in (("best_return", max), ("worst_return", min)):
            logged = f"collection/reward/episode_reward_{pick.__name__}"
            facts[name] = pick(facts[name], self.experiment.logger.latest.get(logged, facts[name]))
        if not facts["successes"]:  # Afterwards nothing asks about the features.
            if "first" not in facts:
                facts["first"] = [part[0].cpu().clone() for part in self._features(batch)]
            pairs = zip(self._features(after), facts["first"], strict=True)
            changed = torch.cat([(part != x.to(part.device)).any(0).cpu() for part, x in pairs])
            facts["changed"] = changed | facts.get("changed", False)

    def on_evaluation_end(self, rollouts: list[TensorDictBase]) -> None:
        """Keep how the greedy policy did."""
        if self.facts is not None:
            rewards = [team_reward(episode, self.experiment.group_map) for episode in rollouts]
            outcomes = successes(rollouts)
            self.facts["evaluation"] = {
                "success": None if outcomes is None else fmean(outcomes),
                "return": fmean(float(reward.sum()) for reward in rewards),
                "rewarded": fmean(bool((reward > 0).any()) for reward in rewards),
            }

    def explain(self) -> str | None:
        """Which way the run has failed. None if it has not, or if there is no telling."""
        if (facts := self.facts) is None or (final := facts.get("evaluation")) is None:
            return None
        success, best = final["success"], facts["best_return"]
        if success is None and len(self.experiment.group_map) > 1:
            return None  # The groups may be opponents.
        if success is not None and success >= 0.5:
            return None
        met = facts["successes"] or facts["rewarded_steps"] or final["rewarded"] or success
        if not met:
            # With costs alone, ending sooner or at less cost may be all that there is to learn.
            graded = facts["terminations"] and best > facts["worst_return"]
            dense = len(facts["reward_values"]) > FEW_REWARDS
            return None if success is None and (dense or graded) else self._never("The reward")
        if success == 0 and not facts["successes"]:
            return self._never("Some reward was met, but success")
        if final["rewarded"] < 0.5 or success:
            count, unit = facts["successes"], "successful episodes"
            count, unit = (count, unit) if count else (facts["rewarded_steps"], "rewarded steps")
            rate, verb = (
                (final["rewarded"], "meets it") if success is None else (success, "succeeds")
            )
            return (
                f"The reward was met but not learnt: training had {count:,} {unit}, and the greedy "
                f"policy {verb} in {rate:.0%} of episodes. Try a longer run, more updates for each "
                "batch, or model=layers/gru if the agents have to remember something."
            )
        if final["return"] < best and (success == 0 or 2 * max(final["return"], 0) < best):
            return (
                f"The team settled for less than its best episode: the greedy policy's return is "
                f"{final['return']:.3g}, and training saw {best:.3g}. Unless that was luck, "
                "explore for longer (experiment.exploration_anneal_frames), or raise "
                "experiment.gamma if the larger reward comes later."
            )
        return None

    def _never(self, what: str) -> str:
        experiment = self.experiment
        text = f"{what} was never met in {experiment.total_frames:,} frames."
        task, changed = experiment.task, (self.facts or {})["changed"].tolist()
        names = task.feature_names(experiment.test_env) if isinstance(task, ExploreTask) else None
        if names is None or len(names) != len(changed):
            source = "state" if experiment.state_spec else "observations"
            names = [f"{source}[{index}]" for index in range(len(changed))]
        if still := [
            name for name, moved in zip(names, changed, strict=True) if name and not moved
        ]:
            more = f" and {len(still) - NAMES_SHOWN:,} more" * (len(still) > NAMES_SHOWN)
            text += f" These features never changed: {', '.join(still[:NAMES_SHOWN])}{more}."
        other = "" if experiment.algorithm_name == "scout" else "algorithm=scout, "
        return (
            f"{text} Try {other}a longer run or longer episodes, and check that the state shows "
            "every step of progress, such as a key that is held."
        )

    def on_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Save the facts."""
        state_dict["diagnosis"] = self.facts

    def on_load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore them."""
        facts = state_dict.get("diagnosis")
        self.facts = None if facts is None else dict(facts)
