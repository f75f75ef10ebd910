"""SMAX's functions, kept on disk so that a run need not import JaxMARL, trace it or compile it."""

import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from joblib import Memory

HERE = Path(__file__).parent
SOURCES = (HERE / "simulator.py", HERE.parent / "battle.py")


class CompiledBattles:
    """``restart`` and ``step`` of :class:`simulator.Battles`, for one size of batch.

    Attributes:
        facts: the result of :meth:`simulator.Battles.facts`.
    """

    def __init__(self, facts: dict[str, Any], restart: bytearray, step: bytearray) -> None:
        functions = [jax.export.deserialize(code) for code in (restart, step)]
        self.facts = facts
        self.restart, self.step = (jax.jit(function.call) for function in functions)
        self._arrays = functions[0].out_avals[:-1]

    def blank(self, seed: int) -> list[jax.Array]:
        """A carry that has random keys, and whose battles have yet to be started."""
        keys, *state = (np.zeros(array.shape, array.dtype) for array in self._arrays)
        keys[:] = np.random.SeedSequence(seed).generate_state(keys.size).reshape(keys.shape)
        return on_device([keys, *state])


def on_device(arrays: list[np.ndarray]) -> list[jax.Array]:
    """A carry that is placed like the functions' results, so that they compile only once."""
    return jax.device_put(arrays, jax.devices()[0])


def _export(name: str, dense_reward: bool, max_steps: int, count: int, build: Any) -> Any:
    """``build`` only tells the entries of the cache apart."""
    from benchmarl_explore.tasks.smax.simulator import Battles

    return Battles(name, dense_reward, max_steps).export(count)


@cache
def load(name: str, dense_reward: bool, max_steps: int, count: int) -> CompiledBattles:
    """The functions for ``count`` battles on a map, shared in a process."""
    # Otherwise JAX takes three quarters of a GPU from torch and from the other jobs.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "benchmarl_explore"
    if jax.config.jax_compilation_cache_dir is None:
        jax.config.update("jax_compilation_cache_dir", str(folder / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    build = (
        [version(package) for package in ("jax", "jaxlib", "jaxmarl")],
        [source.read_bytes() for source in SOURCES],
        [jax.default_backend(), jax.config.jax_enable_x64, jax.config.jax_threefry_partitionable],
    )
    export = _export
    with suppress(OSError):  # The folder may be read-only.
        export = Memory(folder / "smax", verbose=0).cache(_export)
    return CompiledBattles(*export(name, dense_reward, max_steps, count, build))
