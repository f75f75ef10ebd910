import random
from types import SimpleNamespace

from smacv2.env.starcraft2.starcraft2 import CannotResetException, StarCraft2Env


class StarCraftCapabilityEnvWrapper:
    """Draws the teams of each battle. Like the real one, it returns None after a second try."""

    def __init__(self, **settings):
        self.env, self.config = StarCraft2Env(**settings), settings["capability_config"]
        self.env_key_to_distribution_map = {"team_gen": SimpleNamespace(generate=self.teams)}

    def teams(self):
        kinds = self.config["team_gen"]["unit_types"]
        weights = self.config["team_gen"]["weights"]
        sizes = {"ally_team": self.config["n_units"], "enemy_team": self.config["n_enemies"]}
        drawn = {k: [kinds[0], *random.choices(kinds, weights, k=n - 1)] for k, n in sizes.items()}
        return {"team_gen": drawn}

    def reset(self):
        try:
            return self.env.reset(self.teams())
        except CannotResetException:
            self.reset()

    def __getattr__(self, name):
        return getattr(self.env, name)
