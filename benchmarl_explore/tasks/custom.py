"""The user's own environment, named by ``task.factory=module:function``."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from benchmarl.environments import TaskClass
from torchrl.envs import EnvBase, Transform

from benchmarl_explore.errors import UserError, require, unknown
from benchmarl_explore.tasks.base import ExploreTask, TaskList, install_extra, require_count
from benchmarl_explore.tasks.episodes import LONGEST_EPISODE, TimeLimit
from benchmarl_explore.tasks.factories import find_factory, name_after, parameters, passing_kwargs
from benchmarl_explore.tasks.groups import RefuseOpponents
from benchmarl_explore.tasks.parallel.options import Inputs
from benchmarl_explore.tasks.scenarios import make_scenario_env
from benchmarl_explore.tasks.simulators import SimulatorTask
from benchmarl_explore.tasks.vmas import VmasOutcome, VmasStockClass

if TYPE_CHECKING:
    from benchmarl_explore.tasks.parallel.survey import Survey


class Custom(ExploreTask):
    """What the kinds share.

    Attributes:
        longest_episode: with no time limit, the steps after which an episode is an error.
        early_stop: whether evaluation stops once its episodes have ended. BenchMARL's own
            ``Experiment`` plays all of :meth:`max_steps`, which therefore has to stay small.
        inputs: the form in which the model reads observations, where there is a choice.
    """

    longest_episode: ClassVar[int] = LONGEST_EPISODE
    early_stop = False
    inputs: Inputs | None = None

    def factory(self) -> Callable[..., Any]:
        """The user's function or class."""
        return find_factory(self.config.get("factory"))

    def build(self, **extra: Any) -> Any:
        """What the factory gives for ``task.kwargs``."""
        factory, kwargs = self.factory(), self.kwargs() | extra
        with passing_kwargs(factory, kwargs):
            return factory(**kwargs)

    def time_limit(self) -> int | None:
        """``task.max_steps``, which may be null."""
        limit = self.config["max_steps"]
        return None if limit is None else require_count("task.max_steps", limit)

    def max_steps(self, env: EnvBase) -> int:
        """No episode is longer: it is cut here, or the run stops."""
        if (limit := self.time_limit()) is not None:
            return limit
        return self.longest_episode if self.early_stop else max(2 * self.expected_steps(env), 1000)

    def validate(self) -> None:
        """See :meth:`ExploreTask.validate`."""
        self.time_limit()

    def expected_steps(self, env: EnvBase) -> int:
        """See :meth:`ExploreTask.expected_steps`."""
        return self.time_limit() or 500

    def guards(self, env: EnvBase, time_limit: bool) -> list[Transform]:
        """For a batched environment, the time limit and the check for opponents."""
        guards = [TimeLimit(self.time_limit(), self.max_steps(env))] if time_limit else []
        if self.config.get("groups", "one") is None:
            guards.append(RefuseOpponents(list(self.group_map(env))))
        return guards

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "custom"


class CustomPettingZoo(Custom, SimulatorTask):
    """A PettingZoo parallel environment."""

    packages: ClassVar = {"gymnasium": f"Gymnasium: {install_extra('pettingzoo')}"}
    _surveyed: "tuple[str, Survey] | None" = None
    _always_drawn = False

    def simulator(self) -> Any:
        """One environment, as training uses it."""
        return self.drawn_simulator() if self._always_drawn else self.adapt(self.build())

    def adapt(self, env: Any) -> Any:
        """What :meth:`build` gave, with PettingZoo's parallel interface."""
        return env

    def drawn_simulator(self) -> Any:
        """One environment that has been asked for pictures."""
        try:
            env = self.build(render_mode="rgb_array")
        except UserError:  # It takes no such argument.
            env = self.build()
        with suppress(AttributeError):
            getattr(env, "unwrapped", env).render_mode = "rgb_array"
        return self.adapt(env)

    def options(self) -> dict[str, Any]:
        """Nothing is assumed about masks or success. A setting that is absent changes nothing."""
        config = self.config
        given = {name: config[name] for name in ("groups", "flatten") if name in config}
        flatten = given.get("flatten", True)
        require(isinstance(flatten, bool), "task.flatten", flatten, "true or false")
        for name in ("image_size", "max_items"):
            if config.get(name) is not None:
                given[name] = require_count(f"task.{name}", config[name])
        return given | {"masked": True, "has_success": None, "inputs": self.inputs}

    def survey(self) -> "Survey":
        """Playing takes time, so the result is kept for as long as the config is the same."""
        if self._surveyed is None or self._surveyed[0] != repr(self.config):
            self._always_drawn = False
            survey = super().survey()
            if survey.blank:  # Cooperative pong, for one, draws nothing without a render_mode.
                drawn = self._survey(self.drawn_simulator)
                survey, self._always_drawn = (survey, False) if drawn.blank else (drawn, True)
            self._surveyed = repr(self.config), survey
        return self._surveyed[1]

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """See :meth:`SimulatorTask.get_env_fun`."""
        make: Any = super().get_env_fun(num_envs, continuous_actions, seed, device)
        return partial(
            make, survey=self.survey(), make_drawn=self.drawn_simulator, guard=self.max_steps(None)
        )

    def _named(self) -> bool:
        return bool(self.config.get("factory") or self.config.get("env_id"))

    def supports_continuous_actions(self) -> bool:
        """Whether the agents act in a ``Box``. Until an environment is named, they may."""
        return not self._named() or self.survey().continuous

    def supports_discrete_actions(self) -> bool:
        """Whether they do not."""
        return not self._named() or not self.survey().continuous

    def expected_steps(self, env: EnvBase) -> int:
        """The time limit, or else the longest episode of random play."""
        return self.time_limit() or self.survey().longest


class CustomGymnasium(CustomPettingZoo):
    """One Gymnasium environment for the whole team, with a tuple entry for each agent."""

    def build(self, **extra: Any) -> Any:
        """The environment of ``task.env_id``, or what the factory gives."""
        from benchmarl_explore.tasks.parallel.tuples import make_registered

        env_id = self.config.get("env_id")
        if bool(env_id) == bool(self.config.get("factory")):
            raise UserError("Set one of task.env_id=package:Name-v0 and task.factory=module:name.")
        if env_id:
            return make_registered(str(env_id), self.kwargs() | extra)
        return super().build(**extra)

    def adapt(self, env: Any) -> Any:
        """See :meth:`CustomPettingZoo.adapt`."""
        from benchmarl_explore.tasks.parallel.tuples import TupleEnv

        return TupleEnv(env)


class CustomVmas(Custom, VmasStockClass):
    """A VMAS scenario. A ``success()`` method, if it has one, gives the success signal."""

    longest_episode = 5_000  # A step of physics is slow.

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """A batch of worlds."""
        return partial(
            make_scenario_env,
            self.factory(),
            self.kwargs(),
            self.config.get("groups"),
            num_envs=num_envs,
            continuous_actions=continuous_actions,
            seed=seed,
            device=device,
            max_steps=self.time_limit(),
        )

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """Tell time-outs from termination. VMAS applies a time limit itself."""
        outcome = VmasOutcome(getattr(type(env.scenario), "success", None))
        return [outcome, *self.guards(env, time_limit=self.time_limit() is None)]

    def feature_names(self, env: EnvBase) -> None:
        """Observations are numbered."""


class CustomTorchRL(Custom):
    """An ``EnvBase`` with BenchMARL's key conventions."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """The factory is given those of ``num_envs``, ``seed`` and ``device`` that it names."""
        groups = self.config.get("groups")
        expected = "null, or one to skip the check for opponents. The environment makes its groups"
        require(groups in (None, "one"), "task.groups", groups, expected)
        offered = {"num_envs": num_envs, "seed": seed, "device": device}
        wanted = {name: offered[name] for name in parameters(self.factory()) if name in offered}

        def make() -> EnvBase:
            env = self.build(**wanted)
            if not isinstance(env, EnvBase) or tuple(env.batch_size) not in ((), (num_envs,)):
                raise UserError(
                    "task.factory must return a TorchRL EnvBase of batch size () or (num_envs,)."
                )
            return env

        return make

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """See :meth:`Custom.guards`."""
        return self.guards(env, time_limit=True)

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        """The groups of the action spec."""
        groups = {}
        observed = env.full_observation_spec.keys(True)
        for key, spec in env.full_action_spec_unbatched.items(True, True):
            if (
                isinstance(key, str)
                or key[1:] != ("action",)
                or (key[0], "observation") not in observed
            ):
                raise UserError(
                    "Each group needs (GROUP, 'observation') and (GROUP, 'action'), "
                    f"but there is {key}."
                )
            groups[key[0]] = [f"{key[0]}_{index}" for index in range(spec.shape[0])]
        return groups


KINDS = {
    "PETTINGZOO": CustomPettingZoo,
    "GYMNASIUM": CustomGymnasium,
    "VMAS": CustomVmas,
    "TORCHRL": CustomTorchRL,
}


class CustomTask(TaskList):
    """The kinds of environment that a user can bring."""

    PETTINGZOO = None
    GYMNASIUM = None
    VMAS = None
    TORCHRL = None

    @staticmethod
    def associated_class() -> type[Custom]:
        """Their common base."""
        return Custom

    def get_task(self, config: dict[str, Any] | None = None) -> TaskClass:
        """The task with the settings in ``config``, and defaults for the rest.

        It is named by ``name``, or else after its factory or its id.
        """
        defaults = self.defaults()
        for key in (config or {}).keys() - defaults.keys():
            raise unknown("setting", key, defaults, "task.")
        config = defaults | (config or {})
        source = config["factory"] or config.get("env_id")
        name = config["name"] or (name_after(str(source)) if source else self.name)
        usable = re.fullmatch(r"\w[\w.+-]{0,99}", str(name))
        require(bool(usable), "task.name", name, "made of letters, digits and _.+-")
        return KINDS[self.name](str(name).upper(), config)
