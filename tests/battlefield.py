"""Stands in for the StarCraft II process, under the real smacv2 package or under its double."""

from copy import deepcopy
from itertools import count
from types import SimpleNamespace as Record

# The game's unit types. A map's own, which allies have, are numbered from OWN_TYPES.
MARINE, MARAUDER, MEDIVAC, STALKER, ZEALOT, COLOSSUS, HYDRALISK = 48, 51, 54, 74, 73, 4, 107
OWN_TYPES, SPINE_CRAWLER = 1970, 98
# The allies, as offsets from OWN_TYPES, and the enemies that a map of the first SMAC places.
ARMIES = {
    "2s_vs_1sc": ([0] * 2, [SPINE_CRAWLER]),
    "3m": ([0] * 3, [MARINE] * 3),
    "8m": ([0] * 8, [MARINE] * 8),
    "2s3z": ([0] * 2 + [1] * 3, [STALKER] * 2 + [ZEALOT] * 3),
    "1c3s5z": ([0] + [1] * 3 + [2] * 5, [COLOSSUS] + [STALKER] * 3 + [ZEALOT] * 5),
    "5m_vs_6m": ([0] * 5, [MARINE] * 6),
    "8m_vs_9m": ([0] * 8, [MARINE] * 9),
    "MMM2": ([0] * 2 + [1] * 7 + [2], [MARAUDER] * 3 + [MARINE] * 8 + [MEDIVAC]),
    "6h_vs_8z": ([0] * 6, [ZEALOT] * 8),
    "3s5z_vs_3s6z": ([0] * 3 + [1] * 5, [STALKER] * 3 + [ZEALOT] * 6),
}
ALLY, ENEMY, ATTACK, SIZE = 1, 2, 23, 32


class Battlefield:
    """Units stand within range of one another. An attack takes half of a unit's health.

    Attributes:
        deadly: whether the enemy kills an ally at every fourth step.
        started: every process so far.
        failures: what goes wrong next, in order: "spawn" leaves a battle a unit short for good,
            and "connection" raises at the next step.
    """

    deadly = True
    started: list
    failures: list

    def __init__(self, map_name, error):
        self.armies, self.error = ARMIES.get(map_name), error
        self.controller, self.running, self.tags = self, True, count(1)
        self.units, self.battles, self.idle, self.short = [], 0, 0, False
        self.started.append(self)
        self.respawn()

    def fails(self, how):
        return self.failures[:1] == [how] and self.failures.pop(0)

    def spawn(self, owner, unit_type):
        if not self.units:
            self.battles, self.age = self.battles + 1, 0
            self.short = self.fails("spawn")
        place = Record(x=15 + owner / 2, y=15 + len(self.units) / 40)
        levels = {"health": 40, "health_max": 40, "shield": 0, "shield_max": 0, "energy": 0}
        unit = Record(tag=next(self.tags), owner=owner, unit_type=unit_type, pos=place, **levels)
        unit.weapon_cooldown = 0
        self.units.append(unit)

    def respawn(self):
        """The trigger of the first SMAC's maps."""
        if self.armies and not self.units:
            for offset in self.armies[0]:
                self.spawn(ALLY, OWN_TYPES + offset)
            for unit_type in self.armies[1]:
                self.spawn(ENEMY, unit_type)

    def kill(self, tags):
        self.units = [unit for unit in self.units if unit.tag not in tags]

    def attack(self, tags):
        self.idle, self.age = 0, self.age + 1
        if self.deadly and self.age % 4 == 0:
            self.kill([unit.tag for unit in self.units if unit.owner == ALLY][:1])
        for unit in self.units:
            unit.health -= 20 * tags.count(unit.tag)
        self.units = [unit for unit in self.units if unit.health > 0]

    def close(self):
        self.running = False

    # The rest is the interface of pysc2's controller.

    def step(self, frames):
        assert self.running
        self.idle += 1
        assert self.idle < 2000, "The caller waits for ever."
        if self.fails("connection"):
            raise self.error("The connection was lost.")
        self.respawn()

    def observe(self):
        units = deepcopy(self.units[:-1] if self.short else self.units)
        return Record(observation=Record(raw_data=Record(units=units)))

    def actions(self, request):
        commands = [action.action_raw.unit_command for action in request.actions]
        self.attack([c.target_unit_tag for c in commands if c.ability_id == ATTACK])

    def debug(self, commands):
        for command in commands:
            self.kill(command.kill_unit.tag)
            if command.HasField("create_unit"):
                self.spawn(command.create_unit.owner, command.create_unit.unit_type)

    def create_game(self, request):
        pass

    def join_game(self, request):
        pass

    def data(self):
        return Record(units=range(OWN_TYPES + 9))

    def game_info(self):
        corner = Record(x=SIZE, y=SIZE)
        return Record(
            start_raw=Record(
                playable_area=Record(p0=Record(x=0, y=0), p1=corner),
                map_size=corner,
                pathing_grid=Record(bits_per_pixel=1, data=b"\xff" * (SIZE * SIZE // 8)),
                terrain_height=Record(data=bytes(SIZE * SIZE)),
            )
        )


Battlefield.started, Battlefield.failures = [], []
