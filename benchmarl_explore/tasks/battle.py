"""The sparse reward of both papers' battles (EECE, Table 2)."""

ENEMY_DEATH = 10.0
ALLY_DEATH = -5.0
WIN = 200.0
