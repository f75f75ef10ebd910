"""Keeps noise from swamping the networks' inputs."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from benchmarl_explore.data.normalizers import Standardizer

SAMPLE = 64  # Rows. Over so many, unrelated features do not correlate as closely as this:
COPY = 0.99
BLOCK = 256


def _directions(values: Tensor) -> Tensor:
    """A fixed sample of ``[rows, ...]`` as unit vectors, whose products are correlations."""
    # Evenly spaced rows could all fall on the same step of their episodes.
    rows = torch.randperm(len(values), generator=torch.Generator().manual_seed(0))
    sample = values[rows[:SAMPLE]].double()
    return normalize(sample - sample.mean(0), dim=0, eps=1e-300).float()


@torch.no_grad()
def damp_noise(standardizer: Standardizer, values: Tensor, noise: Tensor) -> None:
    """Until its next update, divide the inputs that copy noise by their number.

    A network could otherwise tell its few successes apart by their noise, and fail to repeat
    them. The inputs are not removed, as what no action changes may still matter. So a single
    one, such as a clock, keeps its size.

    Args:
        standardizer: of the inputs.
        values: ``[rows, viewers, inputs]``. An input must be noise to every viewer.
        noise: ``[rows, features]``, in any units.
    """
    inputs = _directions(values).movedim(0, -1)
    closest = [(inputs @ part).abs().amax(-1) for part in _directions(noise).split(BLOCK, 1)]
    copies = (torch.stack(closest).amax(0) > COPY).all(0)
    standardizer.inverse /= torch.where(copies, copies.sum(), 1)
