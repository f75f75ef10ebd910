"""JaxMARL's SMAX as two pure functions on a batch."""

import io
import sys
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp

from benchmarl_explore.tasks.battle import ALLY_DEATH, ENEMY_DEATH, WIN

# Importing it prints, and points both streams at the process's own, which breaks notebooks.
with mock.patch.multiple(sys, stdout=io.StringIO(), stderr=sys.stderr, __stdout__=io.StringIO()):
    from jaxmarl.environments.smax import HeuristicEnemySMAX, Scenario, map_name_to_scenario

STALKER = 2  # The zealot is the next type.
KEY = jax.ShapeDtypeStruct((2,), jnp.uint32)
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
    """``restart`` and ``step`` on a batch.

    Both take and return a *carry*: the arrays of one random key and one state for each battle.
    Both also give one row of floats for each battle, so that a single array crosses to torch.
    A row holds the observations, the state and the masks. That of ``step`` then has the reward,
    termination, time-out and win.
    """

    def __init__(self, name: str, dense_reward: bool, max_steps: int) -> None:
        self.raw = make_raw(name)
        self.dense_reward = dense_reward
        self.max_steps = max_steps
        _, self.state = jax.eval_shape(self.raw.reset, KEY)
        self.step = jax.vmap(self._step)

    def facts(self) -> dict[str, Any]:
        """The map's sizes and the names of its state's entries, as plain values."""
        raw, units = self.raw, self.raw.all_agents
        parts = ["health", "x", "y", "cooldown", *(f"is_{kind}" for kind in raw.unit_type_names)]
        features = [f"{unit}_{part}" for unit in units for part in parts]
        features += [f"{unit}_{part}" for part in ("team", "type") for unit in units]
        return {
            "agents": raw.num_allies,
            "actions": raw.num_ally_actions,
            "observation_size": raw.obs_size,
            "features": features,
            "unit_table": (len(units), len(parts)),
            "map_size": (raw.map_width, raw.map_height),
        }

    def export(self, count: int) -> tuple[dict[str, Any], bytearray, bytearray]:
        """The facts, and both functions traced for ``count`` battles."""
        array, leaves = jax.ShapeDtypeStruct, [KEY, *jax.tree.leaves(self.state)]
        carry = [array((count, *leaf.shape), leaf.dtype) for leaf in leaves]
        chosen, action = array((count,), bool), array((count, self.raw.num_allies), jnp.int32)
        restart = jax.export.export(jax.jit(self.restart))(carry, chosen)
        step = jax.export.export(jax.jit(self.step))(carry, action)
        return self.facts(), restart.serialize(), step.serialize()

    def unpack(self, carry: Carry) -> tuple[jax.Array, Any]:
        """The key and JaxMARL's state. A flat list is quicker to pass to a compiled function."""
        return carry[0], jax.tree.unflatten(jax.tree.structure(self.state), carry[1:])

    def _pack(self, key: jax.Array, state: Any) -> Carry:
        pairs = zip(jax.tree.leaves(state), jax.tree.leaves(self.state), strict=True)
        return [key, *(leaf.astype(first.dtype) for leaf, first in pairs)]

    def _row(self, observed: dict[str, jax.Array], state: Any, *outcome: jax.Array) -> jax.Array:
        legal, agents = self.raw.get_avail_actions(state), self.raw.agents
        parts = [
            *map(observed.get, agents),
            observed["world_state"],
            *map(legal.get, agents),
            *outcome,
        ]
        return jnp.concatenate([jnp.ravel(part).astype(jnp.float32) for part in parts])

    def restart(self, carry: Carry, chosen: jax.Array) -> tuple[Carry, jax.Array]:
        """Draw a new battle for each of the ``chosen``, one by one. The other rows are zero."""
        raw, order = self.raw, jnp.flatnonzero(chosen, size=len(chosen))
        width = raw.num_allies * (raw.obs_size + raw.num_ally_actions) + raw.state_size

        def replace(turn: jax.Array, batch: Any) -> Any:
            key, reset_key = jax.random.split(carry[0][order[turn]])
            observed, state = raw.reset(reset_key)
            fresh = self._pack(key, state), self._row(observed, state)
            return jax.tree.map(lambda old, new: old.at[order[turn]].set(new), batch, fresh)

        rows = jnp.zeros((len(chosen), width), jnp.float32)
        return jax.lax.fori_loop(0, chosen.sum(), replace, (carry, rows))

    def _step(self, carry: Carry, action: jax.Array) -> tuple[Carry, jax.Array]:
        raw, (key, before) = self.raw, self.unpack(carry)
        key, step_key = jax.random.split(key)
        # Unlike `step`, `step_env` keeps an episode's last state.
        observed, state, rewards, _, _ = raw.step_env(
            step_key, before, dict(zip(raw.agents, action, strict=True))
        )
        allies, enemies = jnp.split(state.state.unit_alive, [raw.num_allies])
        fallen, slain = jnp.split(
            before.state.unit_alive & ~state.state.unit_alive, [raw.num_allies]
        )
        won = allies.any() & ~enemies.any()
        sparse = ENEMY_DEATH * slain.sum() + ALLY_DEATH * fallen.sum() + WIN * won
        reward = rewards[raw.agents[0]] if self.dense_reward else sparse
        over, timed_out = ~allies.any() | ~enemies.any(), state.state.step >= self.max_steps
        return self._pack(key, state), self._row(observed, state, reward, over, timed_out, won)
