"""The state of every random generator that a run draws from."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from benchmarl.utils import seed_everything
from torchrl.envs import EnvBase


def _vmas_state() -> list[Any] | None:
    """All VMAS environments of a process swap this one list in and out of the generators."""
    module = sys.modules.get("vmas.simulator.environment.environment")
    return None if module is None else module.Environment.vmas_random_state


def _plain(torch_state: torch.Tensor, numpy_state: Any, python_state: Any) -> list[Any]:
    kind, words, *rest = numpy_state
    return [torch_state, (kind, np.asarray(words).tolist(), *rest), python_state]


def get_state() -> dict[str, Any]:
    """The generators' states, as tensors and plain values."""
    state = {"main": _plain(torch.get_rng_state(), np.random.get_state(), random.getstate())}
    if (vmas := _vmas_state()) is not None:
        state["vmas"] = _plain(*vmas)
    if torch.cuda.is_initialized():
        state["cuda"] = torch.cuda.get_rng_state_all()
    return state


def set_state(state: dict[str, Any]) -> None:
    """Put back what :func:`get_state` gave."""
    torch.set_rng_state(state["main"][0].clone())
    np.random.set_state(state["main"][1])
    random.setstate(state["main"][2])
    if "vmas" in state and (vmas := _vmas_state()) is not None:
        vmas[:] = [state["vmas"][0].clone(), *state["vmas"][1:]]
    for device, saved in enumerate(state.get("cuda", [])[: torch.cuda.device_count()]):
        torch.cuda.set_rng_state(saved.clone(), device)


def derive(*entropy: int) -> int:
    """A seed that is independent of those derived from other numbers."""
    return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)


def seed_env(env: EnvBase, seed: int) -> None:
    """Seed an environment, if it can be seeded."""
    with suppress(NotImplementedError):
        env.set_seed(seed)


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Run a block on its own seed, and leave no trace in any generator."""
    state = get_state()
    seed_everything(seed)
    try:
        yield
    finally:
        set_state(state)
