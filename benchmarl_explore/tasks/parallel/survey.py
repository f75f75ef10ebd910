"""Finds out what a simulator is like, by playing it at random."""

import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from benchmarl.utils import seed_everything

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks import episodes
from benchmarl_explore.tasks.groups import OpponentCheck, refuse_rivals
from benchmarl_explore.tasks.parallel.actions import BoxActions, actions_of, find_mask
from benchmarl_explore.tasks.parallel.arrays import far_offset
from benchmarl_explore.tasks.parallel.observations import Leaf, is_picture, leaves
from benchmarl_explore.tasks.parallel.options import Options
from benchmarl_explore.tasks.parallel.protocol import Simulator, reported_numbers, reported_success
from benchmarl_explore.tasks.parallel.state import StateReader

SAMPLES = 100
"""The steps that are played at least, and whose observations and states are looked at."""
RIVAL_SAMPLES = 2000
"""The steps that are played at least if a team's agents may be opponents."""
MOST_NUMBERS = 64
"""The numbers from ``info`` that are logged at most."""


@contextmanager
def fixed_randomness() -> Iterator[None]:
    """Run a block on the same global random numbers every time, and leave no trace in them."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count() * torch.cuda.is_initialized())):
            seed_everything(0)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


class Survey:
    """The facts about a simulator that specs are made from.

    Whole episodes are played only if ``options`` leave the success signal open.

    Attributes:
        agents: every agent that can take part.
        leaves: each agent's observation spaces, by their paths.
        offsets: for an agent and a path, what is subtracted before the cast to float32.
        actions: each agent's.
        has_masks: whether any mask was seen.
        state: reads ``state()``, if that works; otherwise ``state_fault`` may say why not.
        numbers: the names of the numbers in the infos.
        longest: the steps of the longest episode.
        blank: whether there are pictures, and none ever changed.
    """

    def __init__(self, simulator: Simulator, options: Options) -> None:
        observed, infos = simulator.reset(0)
        self.agents = list(simulator.env.possible_agents)
        example = next(iter(observed.values()), None)
        self.leaves = {
            agent: list(leaves(simulator.space("observation", agent), observed.get(agent, example)))
            for agent in self.agents
        }
        self.actions = {a: actions_of(a, simulator.space("action", a)) for a in self.agents}
        boxes = [each for each in self.actions.values() if isinstance(each, BoxActions)]
        self.continuous = bool(boxes)
        if 0 < len(boxes) < len(self.agents):
            raise UserError(
                f"Agent '{boxes[0].agent}' acts in {boxes[0].space} and others have discrete "
                "actions. BenchMARL needs one kind for all."
            )
        self.tuples = getattr(simulator.env, "tuples", False)
        names = getattr(simulator.inner, "state_feature_names", None)
        self.feature_names = None if names is None else list(names)
        self.has_masks, self.has_success = False, bool(options.has_success)
        self.numbers: list[str] = []
        self.offsets: dict[tuple[Any, Any], np.ndarray | None] = {}
        self.longest, self.blank = 0, False
        self.state: StateReader | None = None
        self.state_fault: str | None = None
        self._find_state(simulator, options)
        if options.has_success is None:
            self._play(simulator, options, observed, infos)
        if self.state_fault:
            warnings.warn(f"state() is not used: {self.state_fault}.", stacklevel=1)

    def _find_state(self, simulator: Simulator, options: Options) -> None:
        method = getattr(simulator.env, "state", None)
        if not callable(method) or getattr(method, "__qualname__", "") == "ParallelEnv.state":
            return
        try:
            if (example := method()) is not None:
                pool = options.image_size is not None and self.feature_names is None
                reader = StateReader(example, pool)
                self.state = reader if reader.size else None
        except NotImplementedError:
            pass
        except Exception as error:  # Whatever is wrong with it, the observations can stand in.
            self.state_fault = f"{type(error).__name__}: {error}".rstrip(".")

    def _read_state(self, simulator: Simulator, states: list[np.ndarray]) -> None:
        try:
            if self.state is not None:
                states.append(self.state.read(simulator.env.state()).copy())
        except Exception as error:
            self.state, self.state_fault = None, f"{type(error).__name__}: {error}".rstrip(".")

    def _play(self, simulator: Simulator, options: Options, observed: Any, infos: Any) -> None:
        generator = np.random.default_rng(0)
        readers = [
            Leaf(agent, path, space, "entries", options)
            for agent, members in self.leaves.items()
            for path, space in members
        ]
        samples: dict[Leaf, list[np.ndarray]] = {r: [] for r in readers if r.box and not r.image}
        states: list[np.ndarray] = []
        numbers: dict[str, Any] = {}
        pictures: dict[Leaf, set[int]] = {r: set() for r in readers if is_picture(r.space)}
        opponents, paid = OpponentCheck("agents"), []

        def look(observed: Mapping[Any, Any], infos: Mapping[Any, Any], closely: bool) -> None:
            numbers.update(reported_numbers(infos, self.actions))
            self.has_success |= reported_success(infos) is not None
            if closely:
                self._read_state(simulator, states)
                for reader, values in samples.items():
                    if reader.agent in observed:
                        values.append(reader.read(observed[reader.agent]).copy())
                for reader, seen in pictures.items():
                    if reader.agent in observed and len(seen) < 2:
                        seen.add(hash(reader.read(observed[reader.agent]).tobytes()))

        limit = min(options.max_steps or episodes.LONGEST_EPISODE, episodes.LONGEST_EPISODE)
        total, seed, wanted = 0, 0, SAMPLES
        while total < wanted or seed < 8:  # Several starts show which features vary.
            look(observed, infos, True)
            steps, staying = 0, list(simulator.env.agents)
            while staying and steps < limit and (steps or total < wanted):
                masks = {a: find_mask(observed.get(a), infos.get(a)) for a in simulator.env.agents}
                self.has_masks |= any(mask is not None for mask in masks.values())
                chosen = {a: self.actions[a].sample(mask, generator) for a, mask in masks.items()}
                observed, rewards, infos, staying, _ = simulator.step(chosen)
                steps, total = steps + 1, total + 1
                look(observed, infos, total < SAMPLES or not staying)
                if options.groups is None:
                    given = [np.sum(rewards.get(agent, 0.0)) for agent in self.agents]
                    opponents.update(np.array([given], float), not staying)
                    paid.append(given)
                    if min(given) < 0 <= max(given):
                        wanted = RIVAL_SAMPLES
            if staying and steps == limit and options.max_steps is None:
                raise episodes.too_long()
            self.longest, seed = max(self.longest, steps), seed + 1
            observed, infos = simulator.reset(seed)
        if paid:
            refuse_rivals(self.agents, np.array(paid, float))
        self.blank = bool(pictures) and all(len(seen) < 2 for seen in pictures.values())
        self.numbers = list(numbers)[:MOST_NUMBERS]
        if not options.flatten:
            self.offsets = {
                (reader.agent, reader.path): far_offset(np.array(values))
                for reader, values in samples.items()
                if values
            }
            if self.state is not None:
                self.state.offset = far_offset(np.array(states))
