"""Statistics over seeds and tasks. ``scores`` holds one array of final scores for each task."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

RESAMPLES = 2000
Interval = tuple[float, float, float]


def half_width(deviation: Any, count: Any) -> Any:
    """Half the width of Student's 95% interval for a mean. It is NaN for one seed."""
    return stats.t.ppf(0.975, count - 1) * deviation / np.sqrt(count)


def _stratified(samples: Sequence[np.ndarray], statistic: Callable[..., np.ndarray]) -> Interval:
    """A statistic with its percentile interval, resampling the seeds of each task apart."""
    value = float(statistic(*samples, axis=-1))
    if min(map(len, samples)) < 2:
        return value, np.nan, np.nan
    rng = np.random.default_rng(0)
    result = stats.bootstrap(
        samples, statistic, n_resamples=RESAMPLES, method="percentile", rng=rng
    )
    return value, *map(float, result.confidence_interval)  # type: ignore[return-value]


def interquartile_mean(scores: Sequence[np.ndarray]) -> Interval:
    """The mean of the middle half of all the runs' scores."""

    def statistic(*samples: np.ndarray, axis: int) -> np.ndarray:
        return stats.trim_mean(np.concatenate(samples, axis), 0.25, axis)

    return _stratified(scores, statistic)


def improvement(scores: Sequence[np.ndarray], baseline: Sequence[np.ndarray]) -> Interval:
    """The chance that a run beats a run of the baseline on a random task. Ties count half."""

    def statistic(*samples: np.ndarray, axis: int) -> np.ndarray:
        pairs = zip(samples[: len(scores)], samples[len(scores) :], strict=True)
        signs = [
            np.sign(own[..., None] - other[..., None, :]).mean((-1, -2)) for own, other in pairs
        ]
        return (1 + np.mean(signs, 0)) / 2

    return _stratified([*scores, *baseline], statistic)
