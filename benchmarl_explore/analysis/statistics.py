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


def mean_interval(values: Any, limits: tuple[float, float]) -> Interval:
    """The mean of a Series over seeds, with Student's 95% interval cut to ``limits``."""
    mean = values.mean(skipna=False)
    half = half_width(values.std(skipna=False), len(values)) if len(values) else np.nan
    low, high = np.clip([mean - half, mean + half], *limits)
    return mean, low, high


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
            np.sign(one[..., None] - other[..., None, :]).mean((-1, -2)) for one, other in pairs
        ]
        return (1 + np.mean(signs, 0)) / 2

    return _stratified([*scores, *baseline], statistic)


def profile(scores: Sequence[np.ndarray], thresholds: np.ndarray) -> np.ndarray:
    """The share of runs that score above each threshold, averaged over tasks.

    Returns ``[3, thresholds]``: the share, and the ends of its interval.
    """
    above = [sample[:, None] > thresholds for sample in scores]
    share = np.mean([runs.mean(0) for runs in above], 0)
    if min(map(len, scores)) < 2:
        return np.stack([share, share * np.nan, share * np.nan])
    rng = np.random.default_rng(0)
    resampled = sum(
        rng.multinomial(len(runs), [1 / len(runs)] * len(runs), RESAMPLES) @ (runs / len(runs))
        for runs in above
    )
    return np.vstack([share, np.percentile(resampled / len(above), [2.5, 97.5], axis=0)])
