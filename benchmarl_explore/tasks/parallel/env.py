"""PettingZoo-style parallel environments as one batched TorchRL environment."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from tensordict import TensorDictBase
from torchrl.data import Composite, Unbounded
from torchrl.envs import EnvBase

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks import episodes
from benchmarl_explore.tasks.base import SUCCESS
from benchmarl_explore.tasks.groups import OpponentCheck
from benchmarl_explore.tasks.parallel import protocol
from benchmarl_explore.tasks.parallel.converter import Converter, Group
from benchmarl_explore.tasks.parallel.options import Options
from benchmarl_explore.tasks.parallel.state import pooled
from benchmarl_explore.tasks.parallel.survey import Survey
from benchmarl_explore.tasks.team_env import done_spec, flag_spec, resetting

STATE, DONE, TERMINATED, TRUNCATED = ("state",), ("done",), ("terminated",), ("truncated",)


class ParallelEnvs(EnvBase):
    """Steps several simulators in turn, with TorchRL's bookkeeping done once for all.

    A number from the infos is the mean over the agents that gave it, or NaN if none did.

    Args:
        make: builds one simulator.
        count: how many. None gives one, with no batch dimension.
        survey: what they are like. By default the first is looked at.
        make_drawn: builds one for :meth:`render`, if that takes other arguments.
        guard: with no time limit, the steps after which an episode is an error.
    """

    steps_past_end = True

    def __init__(
        self,
        make: Callable[[], Any],
        count: int | None,
        seed: int | None,
        device: str,
        options: Options,
        survey: Survey | None = None,
        make_drawn: Callable[[], Any] | None = None,
        guard: int = episodes.LONGEST_EPISODE,
    ) -> None:
        super().__init__(device=device, batch_size=() if count is None else (count,))
        self.options, self._make_drawn, self._guard = options, make_drawn, guard
        self.members = [protocol.Simulator(make()) for _ in range(count or 1)]
        if len({id(member.inner) for member in self.members}) < len(self.members):
            raise UserError("task.factory must build a new environment each time it is called.")
        self.survey = survey = survey or Survey(self.members[0], options)
        self.converter = Converter(survey, options)
        groups = self.converter.groups
        self.group_map = {group.name: [str(agent) for agent in group.agents] for group in groups}
        self.state_feature_names = survey.feature_names or (survey.state and survey.state.names)
        self._checks = [OpponentCheck(group.name) for group in groups if options.groups is None]
        self._numbers: dict[str, tuple[str, str] | None] = {
            name: ("info", protocol.metric_name(name)) for name in survey.numbers
        }
        self._steps = [0] * len(self.members)
        self._replaced: list[protocol.Simulator] = []
        self._batch, self._target = self.batch_size, self.device  # The properties are slow.
        self._set_seed(seed)
        self._declare()

    @property
    def simulators(self) -> list[Any]:
        """The environments themselves."""
        return [member.env for member in self.members]

    def _declare(self) -> None:
        converter, survey = self.converter, self.survey
        observed, actions, rewards = converter.observation_spec(), Composite(), Composite()
        for group in converter.groups:
            shape = (len(group.agents),)
            actions[group.name] = Composite(action=group.action_spec(), shape=shape)
            rewards[group.name] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        flags = [DONE, TERMINATED, TRUNCATED, *[SUCCESS] * survey.has_success]
        self._number_keys = [key for key in self._numbers.values() if key]
        count = len(self.members)
        self._blank = converter.blank(count)
        self._blank |= {key: np.zeros((count, 1), np.bool_) for key in flags}
        self._blank |= {key: np.full((count, 1), np.nan, np.float32) for key in self._number_keys}
        self._observation_keys = [k for group in converter.groups for k in group.observation_keys]
        # Mixers and critics need one vector of floats, which plain observations already are.
        self._summarised = survey.state is None and any(
            len(key) > 2 or self._blank[key].ndim > 3 for key in self._observation_keys
        )
        if survey.state is not None:
            self._blank[STATE] = np.zeros((count, survey.state.size), np.float32)
        self._arrays = dict(self._blank)
        self._summarise()
        for key in [*self._number_keys, *[STATE] * (STATE in self._arrays)]:
            observed[key] = Unbounded(self._arrays[key].shape[1:])
        if survey.has_success:
            observed[SUCCESS] = flag_spec()
        self.full_observation_spec_unbatched = observed.to(self.device)
        self.full_action_spec_unbatched = actions.to(self.device)
        self.full_reward_spec_unbatched = rewards.to(self.device)
        self.full_done_spec_unbatched = done_spec().to(self.device)

    def _set_seed(self, seed: int | None) -> None:
        self._seeds = np.random.default_rng(seed)

    def _summarise(self) -> None:
        """Without a state, make one from the observations, with their images pooled."""
        if self._summarised:
            arrays = (self._arrays[key] for key in self._observation_keys)
            parts = [(pooled(a) if a.ndim == 5 else a).reshape(len(a), -1) for a in arrays]
            self._arrays[STATE] = np.concatenate(parts, 1)

    def _write(self, row: int, observed: Mapping[Any, Any], infos: Mapping[Any, Any]) -> None:
        arrays, state = self._arrays, self.survey.state
        for group in self.converter.groups:
            group.write(arrays, row, observed, infos)
        if state is not None:
            arrays[STATE][row] = state.read(self.members[row].env.state())
        if self.options.has_success is None:
            for name, values in protocol.reported_numbers(infos, self.survey.actions).items():
                if (number := self._numbers.get(name)) is not None:
                    arrays[number][row] = sum(values) / len(values)
                else:
                    self._warn_unforeseen(name)

    def _warn_unforeseen(self, name: str) -> None:
        if name not in self._numbers and len(self._numbers) < len(self.survey.numbers) + 8:
            self._numbers[name] = None
            warnings.warn(
                f"info['{name}'] is not logged, as random play did not meet it. Report it at the "
                "end of every episode, or at every step.",
                stacklevel=1,
            )

    def _advance(self, row: int, chosen: list[Any]) -> Mapping[Any, Any]:
        """Step one simulator and fill its row. Returns its rewards."""
        member, arrays, limit = self.members[row], self._arrays, self.options.max_steps
        actions = self.converter.decode(chosen, row, member.env.agents)
        observed, rewards, infos, staying, cut = member.step(actions)
        self._steps[row] += 1
        terminated = not staying and not cut
        done = not staying or self._steps[row] >= (limit or self._guard)
        if done and staying and limit is None:
            raise episodes.too_long(self._guard)
        if not terminated and len(staying) < len(self.survey.agents):
            # At a time-out, what each agent last saw is kept for bootstrapping.
            observed = {a: observed[a] for a in staying + cut * done if a in observed}
        self._write(row, observed, infos)
        if done:
            arrays[DONE][row] = arrays[TERMINATED if terminated else TRUNCATED][row] = True
            success = protocol.reported_success(infos)
            if self.survey.has_success:
                arrays[SUCCESS][row] = bool(success)
            elif success is not None and self.options.has_success is None:
                self._warn_unforeseen("success")
        return rewards

    def _rewards(self, group: Group, given: list[Mapping[Any, Any]]) -> np.ndarray:
        """``[simulators, agents]``. An agent that has left shares the mean of the others'."""
        rows = []
        for rewards in given:
            values = [rewards[agent] for agent in group.agents if agent in rewards]
            values = [v if type(v) is float else float(np.asarray(v).item()) for v in values]
            if len(values) < len(group.agents):
                mean, rest = sum(values) / max(len(values), 1), iter(values)
                values = [next(rest) if agent in rewards else mean for agent in group.agents]
            rows.append(values)
        return np.array(rows)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        chosen = self.converter.chosen(tensordict, len(self.members))
        before = self._arrays  # They belong to the last step's TensorDict.
        self._arrays = {key: array.copy() for key, array in self._blank.items()}
        ended = before[DONE][:, 0]
        if ended.any():  # Until it is reset, a simulator rests and repeats its last step.
            for key, array in self._arrays.items():
                array[ended] = before[key][ended]
        given = [{} if over else self._advance(row, chosen) for row, over in enumerate(ended)]
        self._summarise()
        arrays = dict(self._arrays)
        for index, group in enumerate(self.converter.groups):
            rewards = self._rewards(group, given)
            if self._checks and not ended.all():
                self._checks[index].update(rewards[~ended], bool(arrays[DONE][~ended].any()))
            if self.survey.tuples:
                summed = [member.env.summed for member in self.members]
                rewards[summed] = rewards[summed].sum(1, keepdims=True)
            arrays[group.name, "reward"] = rewards.astype(np.float32)[..., None]
        return self.converter.pack(arrays, self._batch, self._target)

    def _restart(self, rows: Iterable[int]) -> TensorDictBase:
        """Start new episodes in some simulators. Returns what all of them see."""
        if rows := list(rows):
            self._arrays = {key: self._arrays[key].copy() for key in self._blank}
            for key, array in self._arrays.items():
                array[rows] = self._blank[key][0]
            for row in rows:
                self._steps[row] = 0
                self._write(row, *self.members[row].reset(int(self._seeds.integers(2**31 - 1))))
            self._summarise()
        return self.converter.pack(self._arrays, self._batch, self._target)

    def _reset(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        return self._restart(resetting(self, tensordict).flatten().nonzero().flatten().tolist())

    def step_and_maybe_reset(
        self, tensordict: TensorDictBase
    ) -> tuple[TensorDictBase, TensorDictBase]:
        """TorchRL's method, without its checks: a restart already describes every simulator."""
        after = self._step(tensordict)
        current = self._restart(np.flatnonzero(self._arrays[DONE]).tolist())
        if (preset := tensordict.get("next", None)) is not None:
            after.update(preset)
        return tensordict.set("next", after), current

    def prepare_render(self) -> None:
        """Build the first simulator again, asking it for pictures. A reset must follow."""
        if self._make_drawn is not None:
            self._replaced.append(self.members[0])  # Closing it could shut down pygame for all.
            self.members[0], self._make_drawn = protocol.Simulator(self._make_drawn()), None

    def render(self, mode: str = "rgb_array") -> Any:
        """The first simulator's picture."""
        return self.members[0].env.render()

    def close(self, *, raise_if_closed: bool = True) -> None:
        """Close every simulator."""
        for member in self.members + self._replaced:
            member.close()
        super().close(raise_if_closed=raise_if_closed)
