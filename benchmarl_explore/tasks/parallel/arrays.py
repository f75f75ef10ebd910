"""Operations on the arrays that simulators give."""

import numpy as np
import torch
from torch.nn.functional import interpolate


def channels_first(shape: tuple[int, ...]) -> bool:
    """Whether an image of this shape is ``[channels, height, width]``."""
    return len(shape) == 3 and shape[0] < min(shape[1:]) and (shape[0] <= 4 or shape[1] == shape[2])


def as_image(array: np.ndarray) -> np.ndarray:
    """An array of two or three dimensions as ``[height, width, channels]``."""
    return array.transpose(1, 2, 0) if channels_first(array.shape) else np.atleast_3d(array)


def fitted(height: int, width: int, side: int) -> tuple[int, int]:
    """The size of the same proportions whose longer side is at most ``side``."""
    scale = min(side / max(height, width), 1)
    return max(round(height * scale), 1), max(round(width * scale), 1)


def shrink(images: np.ndarray, side: int) -> np.ndarray:
    """``[..., height, width, channels]`` averaged down to fit in a square, in the same dtype."""
    *batch, height, width, channels = images.shape
    if (size := fitted(height, width, side)) == (height, width):
        return images
    stack = torch.from_numpy(np.array(images, order="C")).view(-1, height, width, channels)
    small = interpolate(stack.permute(0, 3, 1, 2), size, mode="bilinear", antialias=True)
    return small.permute(0, 2, 3, 1).numpy().reshape(*batch, *size, channels)


def far_offset(samples: np.ndarray) -> np.ndarray | None:
    """What to subtract from ``[samples, ...]`` so that float32 does not erase their changes.

    It is zero but for entries that lie far from zero and hardly move, and None if there are none.
    """
    if samples.dtype.itemsize < 4 or samples.dtype == np.float32 or not np.isfinite(samples).all():
        return None
    samples = samples.astype(np.float64)
    size = np.abs(samples).min(0)
    rounded = (size >= 2**24) | (samples.astype(np.float32) != samples).any(0)
    far = rounded & (size > 2**16) & (size > 2**20 * np.ptp(samples, axis=0))
    # Only the leading bits, so that other samples give the same offset.
    mantissa, exponent = np.frexp(samples[0])
    return far * np.ldexp(np.round(mantissa * 2**16), exponent - 16) if far.any() else None
