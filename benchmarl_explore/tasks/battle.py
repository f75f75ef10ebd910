"""What the battle families share: the papers' sparse reward (EECE, Table 2), and a picture."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

ENEMY_DEATH = 10.0
ALLY_DEATH = -5.0
WIN = 200.0
PIXELS = 12


class Unit(NamedTuple):
    """A unit's place, from the top left of the map, and the share of its health that is left."""

    x: float
    y: float
    health: float
    ally: bool


def draw(width: int, height: int, units: Iterable[Unit]) -> np.ndarray:
    """``[height, width, 3]``: allies blue, enemies orange, each filled as far as it is healthy."""
    image = Image.new("RGB", (width * PIXELS, height * PIXELS), "#f5f5f0")
    canvas = ImageDraw.Draw(image)
    for x, y, health, ally in units:
        if health > 0:
            colour = "#0072b2" if ally else "#d55e00"
            box = [(centre + side) * PIXELS for side in (-0.6, 0.6) for centre in (x, y)]
            canvas.ellipse(box, outline=colour)
            canvas.pieslice(box, 0, 360 * health, fill=colour)
    return np.asarray(image)
