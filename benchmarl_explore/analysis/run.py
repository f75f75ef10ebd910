"""What a report knows about one run, whether it came from a folder or from a store."""

import hashlib
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from benchmarl_explore.analysis.settings import LENGTHS, comparable, unpack_record

OURS, UNKNOWN = "explore", "unknown"


@dataclass
class Run:
    """One seed of one algorithm on one task.

    Args:
        name: the results file's name.
        evaluations: equally long lists of ``frames`` and of means over episodes: ``return``,
            perhaps ``success``, and ``GROUP_return`` if there are several groups.
        source: what wrote ``config``.
        config: our run record, or a stock run's sections of settings.
        summary: the entries of ``summary.yaml``.
        location: the run's folder, or ``FILE#KEY`` in a store.
        mark: follows the algorithm's name in a report, and gives the run other rows.
    """

    task: str
    algorithm: str
    seed: int | str
    name: str
    evaluations: dict[str, list[Any]]
    source: str = UNKNOWN
    config: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    location: str = ""
    mark: str = ""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings that can change a result."""
        return comparable(unpack_record(self.config)[0] if self.source == OURS else self.config)

    @property
    def title(self) -> str:
        """The name of its method, before any settings."""
        return self.algorithm + self.mark

    @property
    def twist(self) -> str:
        """Its ``task.twist``, or else nothing."""
        return str(self.settings.get("task.twist") or "")

    @property
    def commit(self) -> str | None:
        """The commit that made the run, if it is known."""
        return unpack_record(self.config)[1] if self.source == OURS else None

    @cached_property
    def key(self) -> str:
        """The same for every copy of a run, even after it was trained for longer."""
        settings = sorted(item for item in self.settings.items() if item[0] not in LENGTHS)
        first = self.evaluations["return"][0]
        identity = (self.task, self.algorithm, self.seed, self.name, settings, first)
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]

    @property
    def diverged(self) -> bool:
        """Whether a loss or a gradient that was not finite ended it."""
        return bool(self.summary.get("diverged"))

    @property
    def finished(self) -> bool:
        """Whether its result is final. Leaving out a run that diverged would flatter its method."""
        return bool(self.summary.get("finished", True)) or self.diverged

    @property
    def length(self) -> int:
        """The frames at its last evaluation."""
        return int(self.evaluations["frames"][-1])

    @property
    def planned(self) -> int:
        """The frames that it was to have, or 0 if that is unknown."""
        frames, iterations = (self.settings.get(key) for key in LENGTHS)
        batch = self.evaluations["frames"][0]  # The first iteration is always evaluated.
        return int(min(filter(None, [frames, iterations and iterations * batch]), default=0))

    @property
    def stopped_early(self) -> bool:
        """Whether it finished with frames to spare, because it was solved or diverged."""
        frames = self.length if self.diverged else self.summary.get("frames", self.length)
        return frames < self.planned and self.source == OURS and self.finished

    def hold(self, frames: int) -> None:
        """Repeat the last evaluation at each interval up to ``frames``."""
        interval = self.settings.get("experiment.evaluation_interval") or frames
        later = [*range((self.length // interval + 1) * interval, frames, interval), frames]
        for name, values in self.evaluations.items():
            values += later if name == "frames" else values[-1:] * len(later)

    @property
    def first_success(self) -> float:
        """The frame of the first successful training episode: infinite if none, NaN if unknown."""
        if self.summary.get("successful_episodes") == 0:
            return math.inf
        return float(self.summary.get("first_success_frame", math.nan))
