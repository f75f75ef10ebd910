"""The real classes' sizes, masks and ``info`` around a trivial battle. Nothing here is the game."""

import numpy as np

# allies, enemies, step limit, ally shields, enemy shields, unit type bits
MAPS = {
    "10gen_protoss": (None, None, 200, 1, 1, 3),
    "10gen_terran": (None, None, 200, 0, 0, 3),
    "10gen_zerg": (None, None, 200, 0, 0, 3),
    "2s_vs_1sc": (2, 1, 300, 1, 0, 0),
    "3m": (3, 3, 60, 0, 0, 0),
    "8m": (8, 8, 120, 0, 0, 0),
    "2s3z": (5, 5, 120, 1, 1, 2),
    "1c3s5z": (9, 9, 180, 1, 1, 3),
    "5m_vs_6m": (5, 6, 70, 0, 0, 0),
    "8m_vs_9m": (8, 9, 120, 0, 0, 0),
    "MMM2": (10, 12, 180, 0, 0, 3),
    "6h_vs_8z": (6, 8, 150, 0, 1, 0),
    "3s5z_vs_3s6z": (8, 9, 170, 1, 1, 2),
}


class StarCraft2Env:
    """An attack takes half an enemy's health. Each step, an ally may be killed."""

    danger = 0.1
    fails_next_step = False

    def __init__(self, map_name, seed=None, capability_config=None, obs_own_pos=False, **settings):
        self.n_agents, self.n_enemies, self.episode_limit, *self.extras = MAPS[map_name]
        if capability_config:
            self.n_agents, self.n_enemies = (
                capability_config["n_units"],
                capability_config["n_enemies"],
            )
        self.n_actions = 6 + self.n_enemies
        self.own_position = 2 * obs_own_pos
        self.continuing_episode = settings.get("continuing_episode", False)
        self.random = np.random.default_rng(seed)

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
        return len(self.get_state_feature_names())

    def get_obs_size(self):
        ally_shield, enemy_shield, bits = self.extras
        enemies = self.n_enemies * (5 + enemy_shield + bits)
        allies = (self.n_agents - 1) * (5 + ally_shield + bits)
        return 4 + enemies + allies + 1 + ally_shield + bits + self.own_position

    def get_state(self):
        state = np.zeros(self.get_state_size(), np.float32)
        health = ["health" in name for name in self.get_state_feature_names()]
        state[health] = np.concatenate([self.allies, self.foes])
        state[-self.last_action.size :] = self.last_action.ravel()
        return state

    def get_obs(self):
        return np.outer(self.allies, np.resize(self.foes, self.get_obs_size())).astype(np.float32)

    def get_avail_actions(self):
        alive = [0, 1, 1, 1, 1, 1, *(int(health > 0) for health in self.foes)]
        return [alive if health else [1] + [0] * (self.n_actions - 1) for health in self.allies]

    def reset(self):
        self.allies, self.foes, self.steps = np.ones(self.n_agents), np.ones(self.n_enemies), 0
        self.last_action = np.zeros((self.n_agents, self.n_actions))
        return self.get_obs(), self.get_state()

    def step(self, actions):
        for unit, (action, legal) in enumerate(zip(actions, self.get_avail_actions(), strict=True)):
            assert legal[action], f"Agent {unit} cannot perform action {action}"
        self.last_action = np.eye(self.n_actions)[np.array(actions)]
        if self.fails_next_step:  # A protocol error.
            self.fails_next_step = False
            return 0, True, {}
        before = self.foes.sum()
        self.foes = np.maximum(self.foes - 0.5 * self.last_action[:, 6:].sum(0), 0)
        if self.random.random() < self.danger:
            self.allies[self.allies.argmax()] = 0
        self.steps += 1
        info = {
            "battle_won": bool(self.allies.any() and not self.foes.any()),
            "dead_allies": int((self.allies == 0).sum()),
            "dead_enemies": int((self.foes == 0).sum()),
        }
        over = not (self.allies.any() and self.foes.any())
        timed_out = not over and self.steps >= self.episode_limit
        if timed_out and self.continuing_episode:
            info["episode_limit"] = True
        return before - self.foes.sum(), over or timed_out, info

    def close(self):
        pass


class StarCraftCapabilityEnvWrapper(StarCraft2Env):
    pass
