"""Schedules, in closed form so that no rounding error builds up over a run."""

import math
from dataclasses import dataclass


def linear(start: float, end: float, frames: int, duration: int) -> float:
    """From ``start`` to ``end`` over ``duration`` frames, then constant."""
    return end if frames >= duration else start + (end - start) * frames / duration


def exponential(start: float, end: float, rate: float, progress: float) -> float:
    """``end + (start - end) * exp(-rate * progress)``: EECE's Eq. 9 when ``start`` is 1."""
    return end + (start - end) * math.exp(-rate * progress)


@dataclass(frozen=True)
class Annealed:
    """A probability that moves linearly from ``start`` to ``end`` over ``frames``."""

    start: float
    end: float
    frames: int

    def at(self, frames: int) -> float:
        """The probability after ``frames`` frames."""
        return linear(self.start, self.end, frames, self.frames)
