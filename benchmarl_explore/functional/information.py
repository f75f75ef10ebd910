"""EECE's two signals, from the moments of an ensemble's predictions."""

import torch
from torch import Tensor


def ensemble_moments(predictions: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and variance over the members of ``[members, *]`` (EECE, Eq. 2)."""
    mean = predictions.mean(0)
    return mean, (predictions - mean).square().mean(0)


def information_gain(variance: Tensor, noise: float) -> Tensor:
    """The terms of EECE's Eq. 4, one per predicted feature.

    Args:
        variance: the ensemble's disagreement, ``[*, features]``.
        noise: the variance of the process noise, in the same units.
    """
    return torch.log1p(variance / noise)


def marginal_moments(mean: Tensor, variance: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Moments over members and one agent's legal actions together (EECE, Eq. 20).

    Args:
        mean: the ensemble's mean under each action, ``[*, actions, features]``.
        variance: its variance, ``[*, actions, features]``.
        mask: the legal actions, ``[*, actions]``.
    """
    share = (mask / mask.sum(-1, keepdim=True).clamp(min=1)).unsqueeze(-1)
    pooled = (share * mean).sum(-2)
    spread = variance + (mean - pooled.unsqueeze(-2)).square()
    return pooled, (share * spread).sum(-2)


def gaussian_kl(mean_p: Tensor, variance_p: Tensor, mean_q: Tensor, variance_q: Tensor) -> Tensor:
    """``KL(p || q)`` between Gaussians, element by element."""
    ratio = variance_p / variance_q
    return 0.5 * (ratio - ratio.log() - 1 + (mean_p - mean_q).square() / variance_q)


def influence(
    mean: Tensor, variance: Tensor, action: Tensor, mask: Tensor, noise: float
) -> tuple[Tensor, Tensor]:
    """What each agent's action changes, against its other legal actions.

    Args:
        mean: the ensemble's mean when one agent's action is replaced,
            ``[*, agents, actions, features]``.
        variance: its variance, in the same shape.
        action: the actions taken, ``[*, agents]``.
        mask: the legal actions, ``[*, agents, actions]``.
        noise: the variance of the process noise, added to both Gaussians.

    Returns:
        The terms of EECE's Eq. 8 with diagonal covariances, and the shift of the mean (on the
        reward, the second term of Eq. 25). Both are ``[*, agents, features]``.
    """
    index = action[..., None, None].expand(*action.shape, 1, mean.shape[-1])
    taken_mean = mean.gather(-2, index).squeeze(-2)
    taken_variance = variance.gather(-2, index).squeeze(-2)
    pooled_mean, pooled_variance = marginal_moments(mean, variance, mask)
    divergence = gaussian_kl(
        taken_mean, taken_variance + noise, pooled_mean, pooled_variance + noise
    )
    return divergence, taken_mean - pooled_mean
