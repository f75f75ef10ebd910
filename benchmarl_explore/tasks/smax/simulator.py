"""Batched, compiled calls into JaxMARL's SMAX."""

import io
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp

from benchmarl_explore.tasks.battle import ALLY_DEATH, ENEMY_DEATH, WIN

# Importing it prints, and points both streams at the process's own, which breaks notebooks.
with mock.patch.multiple(sys, stdout=io.StringIO(), stderr=sys.stderr, __stdout__=io.StringIO()):
    from jaxmarl.environments.smax import HeuristicEnemySMAX, Scenario, map_name_to_scenario

STALKER = 2  # The zealot is the next type.
Carry = list[jax.Array]


class MirroredProtoss:
    """Draws stalkers and zealots with equal chance, the same five for both teams."""

    def generate(self, key: jax.Array) -> jax.Array:
        """The type of each unit."""
        return jnp.tile(STALKER + jax.random.bernoulli(key, shape=(5,)), 2).astype(jnp.uint8)


def make_raw(name: str) -> HeuristicEnemySMAX:
    """JaxMARL's environment for a map."""
    if name == "8m_vs_9m":
        return HeuristicEnemySMAX(scenario=Scenario(jnp.zeros(17, jnp.uint8), 8, 9, False, False))
    if name != "protoss_5_vs_5":
        return HeuristicEnemySMAX(scenario=map_name_to_scenario(name))
    raw = HeuristicEnemySMAX(scenario=map_name_to_scenario("smacv2_5_units"))
    raw._env.unit_type_generator = MirroredProtoss()
    return raw


class Battles:
    """``start`` and ``step`` on a batch.

    Both take and return a *carry*: the arrays of one random key and one state for each battle.
    Both also give one row of floats for each battle, so that a single array crosses to torch.
    A *view* is the observations, the state and the masks. ``start`` gives a view. ``step`` gives
    the view reached, then the reward, termination, time-out and win, then the view of a new
    battle, which has replaced the old one in the carry if that ended.
    """

    def __init__(self, name: str, dense_reward: bool, max_steps: int) -> None:
        self.raw = make_raw(name)
        self.dense_reward = dense_reward
        self.max_steps = max_steps
        self.start = jax.jit(jax.vmap(self._start))
        self.step = jax.jit(jax.vmap(self._step))

    def unpack(self, carry: Carry) -> tuple[jax.Array, Any]:
        """The key and JaxMARL's state. A flat list is quicker to pass to a compiled function."""
        return carry[0], jax.tree.unflatten(self._structure, carry[1:])

    def _view(self, observed: dict[str, jax.Array], state: Any, *outcome: jax.Array) -> jax.Array:
        legal, agents = self.raw.get_avail_actions(state), self.raw.agents
        parts = [
            *map(observed.get, agents),
            observed["world_state"],
            *map(legal.get, agents),
            *outcome,
        ]
        return jnp.concatenate([jnp.ravel(part).astype(jnp.float32) for part in parts])

    def _start(self, key: jax.Array) -> tuple[Carry, jax.Array]:
        key, own = jax.random.split(key)
        observed, state = self.raw.reset(own)
        arrays, self._structure = jax.tree.flatten(state)
        # Weakly typed arrays would make the step compile twice.
        return [key, *(jnp.asarray(x, x.dtype) for x in arrays)], self._view(observed, state)

    def _step(self, carry: Carry, action: jax.Array) -> tuple[Carry, jax.Array]:
        raw, (key, before) = self.raw, self.unpack(carry)
        key, own = jax.random.split(key)
        # Unlike `step`, `step_env` keeps an episode's last state.
        observed, state, rewards, _, _ = raw.step_env(
            own, before, dict(zip(raw.agents, action, strict=True))
        )
        allies, enemies = jnp.split(state.state.unit_alive, [raw.num_allies])
        fallen, slain = jnp.split(
            before.state.unit_alive & ~state.state.unit_alive, [raw.num_allies]
        )
        won = allies.any() & ~enemies.any()
        sparse = ENEMY_DEATH * slain.sum() + ALLY_DEATH * fallen.sum() + WIN * won
        reward = rewards[raw.agents[0]] if self.dense_reward else sparse
        over, timed_out = ~allies.any() | ~enemies.any(), state.state.step >= self.max_steps
        fresh, start = self._start(key)
        pairs = zip(fresh, [key, *jax.tree.leaves(state)], strict=True)
        carry = [jnp.where(over | timed_out, new, old).astype(new.dtype) for new, old in pairs]
        return carry, self._view(observed, state, reward, over, timed_out, won, start)


@cache
def battles(name: str, dense_reward: bool, max_steps: int) -> Battles:
    """The compiled functions of a map, shared in a process and cached on disk between runs."""
    if jax.config.jax_compilation_cache_dir is None:
        root = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
        jax.config.update("jax_compilation_cache_dir", str(root / "benchmarl_explore" / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    return Battles(name, dense_reward, max_steps)
