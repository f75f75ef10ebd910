"""Environments with the habits that people's own have. All are a corridor for two agents."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv
from torchrl.data import Categorical, Composite, Unbounded
from torchrl.envs import EnvBase
from vmas.scenarios import dropout
from vmas.simulator.scenario import BaseScenario


class Walk(ParallelEnv):
    possible_agents = ("a", "b")

    def __init__(self, length=5):
        self.length = length

    def observation_space(self, agent):
        return spaces.Box(0, 9, (2,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def see(self, agent):
        return self.x.copy()

    def info(self, agent):
        return {}

    def pay(self, agent):
        return float(self.x.min() >= 3)

    def move(self, agent, action):
        return 2 * int(action) - 1

    def each(self, function):
        return {agent: function(agent) for agent in self.agents}

    def reset(self, seed=None, options=None):
        self.agents, self.x, self.t = list(self.possible_agents), np.zeros(2, np.float32), 0
        return self.each(self.see), self.each(self.info)

    def step(self, actions):
        self.t += 1
        moves = [self.move(agent, actions[agent]) for agent in self.agents]
        self.x = np.clip(self.x + moves, 0, 9).astype(np.float32)
        over = self.each(lambda _: self.t == self.length)
        result = self.each(self.see), self.each(self.pay), over, {}, self.each(self.info)
        self.agents = [] if self.t == self.length else self.agents
        return result


class Late(Walk):
    """It always wins at its last step."""

    def pay(self, agent):
        return float(self.t == self.length)

    def info(self, agent):
        return {"success": self.t == self.length}


class Opponents(Walk):
    def __init__(self, cost=0.0, bonus=0.0):
        self.length, self.cost, self.bonus = 5, cost, bonus

    def pay(self, agent):
        lead = float(self.x[0] - self.x[1]) * (1 if agent == "a" else -1)
        return lead - self.cost + self.bonus * (self.t == self.length)


class Chase(Walk):
    """A catch, which is rare, pays a and costs b. Each step also costs b a little, at random."""

    def __init__(self, loss=10.0):
        self.length, self.loss = 5, loss

    def pay(self, agent):
        caught = self.x.min() >= 3
        return 10.0 * caught if agent == "a" else -self.loss * caught - 0.1 * self.x[1]


class Masked(Walk):
    """Only the last of three actions is legal."""

    def __init__(self, where):
        self.length, self.where = 5, where
        if where == "method":
            self.action_masks = lambda: dict.fromkeys(self.agents, (0, 0, 1))

    def observation_space(self, agent):
        return spaces.MultiDiscrete([10, 10])

    def action_space(self, agent):
        return spaces.Discrete(3, start=4)

    def see(self, agent):
        seen = self.x.astype(int)
        return {"observation": seen, "action_mask": [0, 0, 1]} if self.where == "around" else seen

    def info(self, agent):
        masks = {
            "row": {"action_mask": np.array([[0.0, 0, 1]])},
            "smac": {"avail_actions": [0, 0, 1]},
        }
        return masks.get(self.where, {})

    def move(self, agent, action):
        assert action == 6
        return 1


class BuiltByReset(ParallelEnv):
    step, each, see, info, pay, move = (
        Walk.step,
        Walk.each,
        Walk.see,
        Walk.info,
        Walk.pay,
        Walk.move,
    )

    def reset(self, seed=None, options=None):
        self.possible_agents, self.length = [0, 1], 5
        self.observation_spaces = dict.fromkeys([0, 1], spaces.Box(0, 9, (2,)))
        self.action_spaces = dict.fromkeys([0, 1], spaces.Discrete(2))
        return Walk.reset(self)


class Stated(Walk):
    def __init__(self, kind):
        self.length, self.kind = 5, kind
        if kind == "attribute":
            self.state = {"a": 0}

    def state(self):
        return {
            "none": lambda: None,
            "broken": lambda: self.missing,
            "growing": lambda: np.zeros(self.t + 1),
            "nested": lambda: {"time": self.t, "places": self.x},
            "screen": lambda: np.full((280, 480, 3), 51, np.uint8),
        }[self.kind]()


class Counters(Walk):
    def info(self, agent):
        extra = {"keys/held": 2 * (agent == "a")} if self.t == self.length else {}
        return {"time": self.t, "stage": {"late": self.t > 3}, "note": "text", **extra}


class Picture(Walk):
    def __init__(self, shape=(9, 9, 3), extra=False):
        self.length, self.shape, self.extra = 5, tuple(shape), extra

    def observation_space(self, agent):
        image = spaces.Box(0, 255, self.shape, np.uint8)
        return spaces.Dict(view=image, time=spaces.Discrete(6)) if self.extra else image

    def see(self, agent):
        image = np.full(self.shape, 10 * self.t, np.uint8)
        return {"view": image, "time": self.t} if self.extra else image


class Party(Picture):
    """A team of any size, whose agents see the same as in any other."""

    def __init__(self, size):
        super().__init__(extra=True)
        self.possible_agents = list("abc"[:size])

    def step(self, actions):
        self.x = np.zeros(len(self.agents))
        return super().step(actions)


class Crowd(Walk):
    """Sees one more thing at each step."""

    def observation_space(self, agent):
        return spaces.Dict(
            things=spaces.Sequence(spaces.Box(0, 9, (2,))), position=spaces.Box(0, 9, (2,))
        )

    def see(self, agent):
        return {"things": (self.x + 1,) * self.t, "position": self.x}


class Table(Walk):
    def observation_space(self, agent):
        return spaces.Box(0, 99, (3, 2))

    def see(self, agent):
        return np.arange(6.0).reshape(3, 2)


class Distant(Walk):
    """A cue on an offset that float32 cannot resolve."""

    def see(self, agent):
        return np.array([1234567890.0 + (self.t == 1), 0.1])

    def state(self):
        return np.array([10**10 + self.t])


class Steer(Walk):
    def __init__(self, alike=False):
        self.length, self.alike = 5, alike

    def action_space(self, agent):
        return spaces.Box(-2, 3, (2, 1)) if agent == "a" or self.alike else spaces.Box(0, 1, (1,))

    def move(self, agent, action):
        assert self.action_space(agent).contains(action)
        return action.sum()


class Dials(Walk):
    def __init__(self, sizes=(2, 3), mask=None):
        self.length, self.sizes, self.mask = 5, sizes, mask

    def action_space(self, agent):
        return spaces.MultiDiscrete(self.sizes)

    def info(self, agent):
        return {} if self.mask is None else {"action_mask": self.mask}

    def move(self, agent, action):
        self.last = action
        return 1


class Drawn(Walk):
    def __init__(self, render_mode=None):
        self.length = 5
        self.screen = np.zeros((8, 8, 3), np.uint8) if render_mode == "rgb_array" else None

    def render(self):
        if self.screen is not None:
            self.screen[:] = 40 * self.t
        return self.screen


class DrawnView(Drawn):
    """Its agents see the screen, which stays black without a render_mode."""

    def observation_space(self, agent):
        return spaces.Box(0, 255, (8, 8, 3), np.uint8)

    def see(self, agent):
        return np.zeros((8, 8, 3), np.uint8) if self.screen is None else self.render()


class Careless(Walk):
    """It ignores the seed, and divides by zero."""

    def see(self, agent):
        return [np.random.default_rng().random(), np.inf if self.t == 2 else 0]


class Tuples(gymnasium.Env):
    observation_space = spaces.Tuple([spaces.Box(0, 9, (1,))] * 2)
    action_space = spaces.Tuple([spaces.Discrete(2)] * 2)

    def __init__(self, reward=(1.0, 2.0)):
        self.reward = reward

    def reset(self, seed=None, options=None):
        self.t = 0
        return ([0.0], [1.0]), {"action_mask": [[1, 0], [0, 1]]}

    def step(self, actions):
        assert actions == (0, 1)
        self.t += 1
        info = {"action_mask": [[1, 0], [0, 1]], "is_success": True, "time": self.t}
        return ([self.t], [1.0]), self.reward, False, self.t == 3, info


gymnasium.register("Tuples-v0", Tuples)


class Clock(EnvBase):
    """A TorchRL environment that pays 1 when it ends, after ``length`` steps."""

    def __init__(self, num_envs, length=3):
        super().__init__(batch_size=(num_envs,))
        self.length, self.time = length, torch.zeros(num_envs, 1)
        agents = Composite(observation=Unbounded((2, 1)), shape=(2,))
        self.full_observation_spec_unbatched = Composite(agents=agents)
        actions = Composite(action=Categorical(2, (2,)), shape=(2,))
        self.full_action_spec_unbatched = Composite(agents=actions)
        self.full_reward_spec_unbatched = Composite(reward=Unbounded((1,)))

    def _set_seed(self, seed):
        pass

    def _reset(self, tensordict):
        chosen = True if tensordict is None else tensordict.get("_reset", True)
        self.time = torch.where(torch.as_tensor(chosen), 0, self.time)
        return self.full_observation_spec.zero()

    def _step(self, tensordict):
        self.time = self.time + 1
        over = self.time == self.length
        flags = {"done": over, "terminated": over.clone(), "reward": over.float()}
        return self.full_observation_spec.zero().update(flags)


class Timed(dropout.Scenario):
    """A VMAS scenario that ends after ``length`` steps."""

    def make_world(self, batch_dim, device, length=3, **kwargs):
        self.length, self.time = length, torch.zeros(batch_dim)
        return super().make_world(batch_dim, device, **{"n_agents": 2, **kwargs})

    def reset_world_at(self, env_index=None):
        self.time[slice(None) if env_index is None else env_index] = 0
        super().reset_world_at(env_index)

    def post_step(self):
        self.time += 1

    def done(self):
        return self.time == self.length

    success = done


class NoEnding(Timed):
    done = BaseScenario.done


class Unequal(Timed):
    def observation(self, agent):
        return torch.ones(self.world.batch_dim, 3 if agent is self.world.agents[0] else 1)


class Duel(Timed):
    def reward(self, agent):
        super().reward(agent)
        return self.time * (1 if agent is self.world.agents[0] else -1)
