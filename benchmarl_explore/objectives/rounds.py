"""A round of updates, with the work that does not depend on the weights done in bulk."""

from collections.abc import Callable
from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase

from benchmarl_explore.data.replay import TeamReplay
from benchmarl_explore.objectives.learner import TaskLoss
from benchmarl_explore.objectives.step import QStep
from benchmarl_explore.objectives.targets import TargetUpdater

FRAMES_AT_ONCE = {"cpu": 4096, "cuda": 65536}


class Rounds:
    """Trains one group.

    The replay, the statistics and the bonuses do not change during a round. So many batches are
    sampled, scored and turned into network inputs together, and each update is left with only
    the networks' arithmetic.

    Args:
        loss: the group's objective.
        replay: its experience.
        steps: one for each of the loss's learners.
        targets: the rule for moving target networks. It is pointed at the steps' vectors.
    """

    def __init__(
        self, loss: TaskLoss, replay: TeamReplay, steps: list[QStep], targets: TargetUpdater
    ) -> None:
        self.loss = loss
        self.replay = replay
        self.steps = steps
        self.targets = targets
        targets.follow([(step.target, step.online) for step in steps])

    def __call__(
        self,
        updates: int,
        after_each: Callable[[TensorDictBase], TensorDictBase | None] | None = None,
    ) -> TensorDictBase:
        """Make ``updates`` updates. Returns each one's losses and gradient norms.

        Args:
            updates: how many.
            after_each: sees the windows of each update, and may return more values to log.
        """
        device = self.steps[0].online.device
        bulk = max(FRAMES_AT_ONCE.get(device.type, 4096) // self.replay.sampling.frames, 1)
        results, extras = [], list[Any]()
        for done in range(0, updates, bulk):
            count = min(bulk, updates - done)
            windows = self.replay.sample(count).to(device)
            size, errors = len(windows) // count, []
            lessons = [lesson.split(size) for lesson in self.loss.lessons(windows)]
            for index, own in enumerate(zip(*lessons, strict=True)):
                outcomes = [step(lesson) for step, lesson in zip(self.steps, own, strict=True)]
                self.targets.step()
                results += [value for outcome in outcomes for value in outcome[:2]]
                errors.append(outcomes[0][2])
                if after_each is not None:
                    extras.append(after_each(windows[index * size : (index + 1) * size]))
            self.loss.exploiter.write_priority(windows, torch.cat(errors))
            self.replay.update_tensordict_priority(windows)
        names = [
            prefix + step.loss.out_keys[0] for step in self.steps for prefix in ("", "grad_norm_")
        ]
        log = TensorDict(
            dict(zip(names, torch.stack(results).view(updates, -1).T, strict=True)), [updates]
        )
        return log.update(torch.stack(extras)) if extras and extras[0] is not None else log
