"""What a run shows in the terminal."""

import logging
import sys
from collections.abc import Collection, Mapping
from typing import Any

from tqdm import tqdm

from benchmarl_explore.objectives import compilation


def describe(latest: Mapping[str, float], groups: Collection[str], phase: str) -> str:
    """The last return and success rate of ``collection`` or ``eval``, as far as they are known.

    Groups may be opponents, so their returns are shown apart and not averaged.
    """
    parts = []
    for group in groups:
        if (value := latest.get(f"{phase}/{group}/reward/episode_reward_mean")) is not None:
            parts.append(f"{group + ' ' if len(groups) > 1 else ''}return {value:.3g}")
    if (rate := latest.get(f"{phase}/success_rate")) is not None:
        parts.append(f"success {rate:.0%}")
    return ", ".join(parts)


class Progress(tqdm):
    """A bar of frames. In a log file it writes rarely."""

    def __init__(self, name: str, frames: int, total: int, shown: bool) -> None:
        super().__init__(
            disable=not shown,
            desc=name,
            initial=frames,
            total=total,
            unit=" frames",
            unit_scale=True,
            dynamic_ncols=True,
            mininterval=0.2 if sys.stderr.isatty() else 10,
            bar_format="{desc} {n_fmt}/{total_fmt} |{bar}| {remaining} left, "
            "{rate_noinv_fmt}{postfix}",
        )

    def __enter__(self) -> "Progress":
        compilation.logger.setLevel(logging.INFO)
        compilation.logger.addFilter(self._show_record)
        return self

    def __exit__(self, *error: Any) -> None:
        compilation.logger.removeFilter(self._show_record)
        self.close()

    def _show_record(self, record: logging.LogRecord) -> bool:
        """Say in the bar, and nowhere else, what the run is waiting for."""
        self.set_postfix_str(record.getMessage())
        return False

    def show(self, frames: int, latest: Mapping[str, float], groups: Collection[str]) -> None:
        """Move to ``frames``."""
        phases = {"eval": "eval", "train": "collection"}
        known = {label: describe(latest, groups, phase) for label, phase in phases.items()}
        self.set_postfix_str(
            "; ".join(f"{k} {text}" for k, text in known.items() if text), refresh=False
        )
        self.update(min(frames, self.total or 0) - self.n)
