"""The user's own environment, named by ``task.factory=module:function``."""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, ClassVar

from benchmarl.environments import TaskClass
from torchrl.envs import EnvBase, Transform
from torchrl.envs.libs.vmas import VmasEnv

from benchmarl_explore.errors import UserError, require
from benchmarl_explore.tasks.base import ExploreTask, TaskList, install_extra
from benchmarl_explore.tasks.simulators import SimulatorTask
from benchmarl_explore.tasks.vmas import VmasOutcome, VmasStockClass


class Custom(ExploreTask):
    """What the three kinds share."""

    def factory(self) -> Callable[..., Any]:
        """The user's function or class."""
        name = self.config.get("factory")
        require(
            isinstance(name, str) and ":" in name, "task.factory", name, "like my_module:make_env"
        )
        try:
            return resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"task.factory={name} could not be imported: {error}.") from error

    @staticmethod
    def env_name() -> str:
        """The family's folder in ``conf/task``."""
        return "custom"


class CustomPettingZoo(Custom, SimulatorTask):
    """A PettingZoo parallel environment."""

    packages: ClassVar = {"gymnasium": f"PettingZoo: {install_extra('pettingzoo')}"}

    def simulator(self) -> Any:
        """One environment."""
        return self.factory()(**self.config["kwargs"])

    def options(self) -> dict[str, Any]:
        """Nothing is assumed about masks or success."""
        groups = self.config["groups"]
        require(groups in ("one", "by_name"), "task.groups", groups, "one or by_name")
        return {"by_name": groups == "by_name", "masked": True, "has_success": None}


class CustomVmas(Custom, VmasStockClass):
    """A VMAS scenario. A ``success()`` method, if it has one, gives the success signal."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """A batch of worlds."""
        return lambda: VmasEnv(
            self.factory()(),
            num_envs=num_envs,
            continuous_actions=continuous_actions,
            seed=seed,
            device=device,
            clamp_actions=True,
            max_steps=self.config["max_steps"],
            **self.config["kwargs"],
        )

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """Tell time-outs from termination."""
        return [VmasOutcome(getattr(type(env.scenario), "success", None))]

    def feature_names(self, env: EnvBase) -> None:
        """Observations are numbered."""


class CustomTorchRL(Custom):
    """An ``EnvBase`` with BenchMARL's key conventions."""

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str
    ) -> Callable[[], EnvBase]:
        """The factory is given those of ``num_envs``, ``seed`` and ``device`` that it names."""
        factory = self.factory()
        offered = {"num_envs": num_envs, "seed": seed, "device": device}
        wanted = {k: v for k, v in offered.items() if k in inspect.signature(factory).parameters}

        def make() -> EnvBase:
            env = factory(**wanted, **self.config["kwargs"])
            if not isinstance(env, EnvBase) or tuple(env.batch_size) not in ((), (num_envs,)):
                raise UserError(
                    "task.factory must return a TorchRL EnvBase of batch size () or (num_envs,)."
                )
            return env

        return make

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        """The groups of the action spec."""
        groups = {}
        for key, spec in env.full_action_spec_unbatched.items(True, True):
            if (
                isinstance(key, str)
                or key[1:] != ("action",)
                or (key[0], "observation") not in env.observation_keys
            ):
                raise UserError(
                    "Each group needs (GROUP, 'observation') and (GROUP, 'action'), "
                    f"but there is {key}."
                )
            groups[key[0]] = [f"{key[0]}_{index}" for index in range(spec.shape[0])]
        return groups


KINDS = {"PETTINGZOO": CustomPettingZoo, "VMAS": CustomVmas, "TORCHRL": CustomTorchRL}


class CustomTask(TaskList):
    """The kinds of environment that a user can bring."""

    PETTINGZOO = None
    VMAS = None
    TORCHRL = None

    @staticmethod
    def associated_class() -> type[Custom]:
        """Their common base."""
        return Custom

    def get_task(self, config: dict[str, Any] | None = None) -> TaskClass:
        """The task with the settings in ``config``, and defaults for the rest."""
        return KINDS[self.name](self.name, self.defaults() | (config or {}))
