"""smacv2's sizes, resets, rewards and endings, with its faults. Observations are made up."""

import numpy as np
from battlefield import ALLY, ENEMY, MEDIVAC, OWN_TYPES, SIZE, Battlefield

# allies, enemies, step limit, map type, ally shields, enemy shields, unit type bits
MAPS = {
    "10gen_protoss": (None, None, 200, "protoss_gen", 1, 1, 3),
    "10gen_terran": (None, None, 200, "terran_gen", 0, 0, 3),
    "10gen_zerg": (None, None, 200, "zerg_gen", 0, 0, 3),
    "2s_vs_1sc": (2, 1, 300, "stalkers", 1, 0, 0),
    "3m": (3, 3, 60, "marines", 0, 0, 0),
    "8m": (8, 8, 120, "marines", 0, 0, 0),
    "2s3z": (5, 5, 120, "stalkers_and_zealots", 1, 1, 2),
    "1c3s5z": (9, 9, 180, "colossi_stalkers_zealots", 1, 1, 3),
    "5m_vs_6m": (5, 6, 70, "marines", 0, 0, 0),
    "8m_vs_9m": (8, 9, 120, "marines", 0, 0, 0),
    "MMM2": (10, 12, 180, "MMM", 0, 0, 3),
    "6h_vs_8z": (6, 8, 150, "hydralisks", 0, 1, 0),
    "3s5z_vs_3s6z": (8, 9, 170, "stalkers_and_zealots", 1, 1, 2),
}
# The type bit of an enemy on a map of the first SMAC. Other units get the last.
TYPE_BITS = {"MMM": {51: 0, 48: 1}, "colossi_stalkers_zealots": {4: 0, 74: 1}}


class CannotResetException(Exception):
    pass


class StarCraft2Env:
    reward_death_value, reward_win, map_x, map_y = 10, 200, SIZE, SIZE

    def __init__(self, map_name, seed=None, capability_config=None, obs_own_pos=False, **settings):
        self.map_name = map_name
        self.n_agents, self.n_enemies, self.episode_limit, self.map_type, *self.extras = MAPS[
            map_name
        ]
        if capability_config:
            self.n_agents = capability_config["n_units"]
            self.n_enemies = capability_config["n_enemies"]
            self.kinds = capability_config["team_gen"]["unit_types"]
        self.n_actions = 6 + self.n_enemies
        self.own_position = 2 * obs_own_pos
        self.max_reward = self.n_enemies * self.reward_death_value + self.reward_win
        self._episode_count = self._episode_steps = 0
        self._min_unit_type, self._controller = OWN_TYPES, None
        self.agents, self.enemies, self.obs_enemies = {}, {}, np.zeros(1)
        self.names = self.get_state_feature_names()

    def get_state_feature_names(self):
        ally_shield, enemy_shield, bits = self.extras
        names = []
        for side, count, parts in (
            (
                "ally",
                self.n_agents,
                ["health", "cooldown", "relative_x", "relative_y"] + ["shield"] * ally_shield,
            ),
            (
                "enemy",
                self.n_enemies,
                ["health", "relative_x", "relative_y"] + ["shield"] * enemy_shield,
            ),
        ):
            for unit in range(count):
                names += [f"{side}_{part}_{unit}" for part in parts]
                names += [f"{side}_unit_type_{unit}_bit_{bit}" for bit in range(bits)]
        pairs = np.ndindex(self.n_agents, self.n_actions)
        return names + [f"ally_last_action_{unit}_action_{action}" for unit, action in pairs]

    def get_state_size(self):
        return len(self.names)

    def get_obs_size(self):
        ally_shield, enemy_shield, bits = self.extras
        enemies = self.n_enemies * (5 + enemy_shield + bits)
        allies = (self.n_agents - 1) * (5 + ally_shield + bits)
        return 4 + enemies + allies + 1 + ally_shield + bits + self.own_position

    def get_unit_type_id(self, unit, ally):
        """On the first SMAC's maps it is wrong for allies, as the real one is."""
        if self.map_type.endswith("_gen"):
            return 2 if unit.unit_type == MEDIVAC else unit.unit_type - OWN_TYPES
        if self.map_type == "stalkers_and_zealots":
            return unit.unit_type - 73
        return TYPE_BITS[self.map_type].get(unit.unit_type, 2)

    def get_state(self):
        state = np.zeros(self.get_state_size(), np.float32)
        for side, team in (("ally", self.agents), ("enemy", self.enemies)):
            for index, unit in team.items():
                state[self.names.index(f"{side}_health_{index}")] = unit.health / unit.health_max
                if unit.health and self.extras[2]:
                    bit = self.get_unit_type_id(unit, side == "ally")
                    state[self.names.index(f"{side}_unit_type_{index}_bit_{bit}")] = 1
        state[-self.last_action.size :] = self.last_action.ravel()
        return state

    def get_obs_agent(self, agent_id):
        enemies = [unit.health / unit.health_max for unit in self.enemies.values()]
        return np.resize(enemies, self.get_obs_size()) * bool(self.agents[agent_id].health)

    def get_obs(self):
        return np.array([self.get_obs_agent(agent) for agent in self.agents], np.float32)

    def get_avail_actions(self):
        alive = [0, 1, 1, 1, 1, 1, *(int(unit.health > 0) for unit in self.enemies.values())]
        dead = [1] + [0] * (self.n_actions - 1)
        return [alive if unit.health else dead for unit in self.agents.values()]

    def _launch(self):
        self._controller = Battlefield(self.map_name, ConnectionError)

    def full_restart(self):
        self.close()
        self._launch()

    def close(self):
        if self._controller:
            self._controller.close()

    def _units(self):
        return self._controller.observe().observation.raw_data.units

    def _kill_units(self, tags):
        self._controller.kill(tags)

    def _kill_all_units(self):
        units = self._units()
        self._kill_units([unit.tag for unit in units])
        while units:
            self._controller.step(2)
            units = self._units()

    def _spawn(self, teams):
        for owner, team in zip((ALLY, ENEMY), teams.values(), strict=False):
            for kind in team:
                healer = kind == "medivac"
                self._controller.spawn(
                    owner, MEDIVAC if healer else OWN_TYPES + self.kinds.index(kind)
                )
        self._controller.step(1)
        self.agents, self.enemies = (
            dict(enumerate(unit for unit in self._units() if unit.owner == owner))
            for owner in (ALLY, ENEMY)
        )
        if not self._episode_count:
            self.max_reward += sum(unit.health_max for unit in self.enemies.values())
        if (len(self.agents), len(self.enemies)) != (self.n_agents, self.n_enemies):
            raise CannotResetException

    def reset(self, episode_config=None):
        self._episode_steps, self.last_action = 0, np.zeros((self.n_agents, self.n_actions))
        try:
            self._kill_all_units() if self._episode_count else self._launch()
            self._spawn((episode_config or {}).get("team_gen", {}))
        except ConnectionError:
            self.full_restart()
        return self.get_obs(), self.get_state()

    def _can_fight(self, team):
        heals = self.map_type in ("MMM", "terran_gen")
        living = [unit for unit in team.values() if unit.health]
        medivacs = (MEDIVAC, OWN_TYPES + 2) if heals else ()
        return any(unit.unit_type not in medivacs for unit in living)

    def step(self, actions):
        for unit, (action, legal) in enumerate(zip(actions, self.get_avail_actions(), strict=True)):
            assert legal[action], f"Agent {unit} cannot perform action {action}"
        self.last_action = np.eye(self.n_actions)[np.array(actions)]
        try:
            self._controller.attack([self.enemies[a - 6].tag for a in actions if a >= 6])
            self._controller.step(8)
        except ConnectionError:
            self.full_restart()
            return 0, True, {}
        self._episode_steps += 1
        health, reward = {unit.tag: unit.health for unit in self._units()}, 0
        for unit in [*self.agents.values(), *self.enemies.values()]:
            before, unit.health = unit.health, health.get(unit.tag, 0)
            if unit.owner == ENEMY and before:
                reward += before - unit.health + self.reward_death_value * (not unit.health)
        lost = not self._can_fight(self.agents)
        won = not lost and not self._can_fight(self.enemies)
        info = {
            "battle_won": won,
            "dead_allies": sum(not unit.health for unit in self.agents.values()),
            "dead_enemies": sum(not unit.health for unit in self.enemies.values()),
        }
        ended = won or lost or self._episode_steps >= self.episode_limit
        self._episode_count += ended
        return 20 * (reward + self.reward_win * won) / self.max_reward, ended, info

    def render(self, mode):
        raise TypeError("Random.shuffle() takes 2 positional arguments but 3 were given")
