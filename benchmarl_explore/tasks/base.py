"""What our tasks add to BenchMARL's ``TaskClass``."""

from collections.abc import Mapping, Sequence
from importlib.metadata import requires
from importlib.util import find_spec
from shlex import join
from typing import Any, ClassVar, cast

from benchmarl.environments import Task, TaskClass
from omegaconf import OmegaConf
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.data import Composite
from torchrl.envs import EnvBase

from benchmarl_explore import yaml_files
from benchmarl_explore.errors import require
from benchmarl_explore.tasks.infos import SUCCESS as SUCCESS
from benchmarl_explore.tasks.infos import info_metrics


def install_extra(extra: str) -> str:
    """The advice on installing an extra's packages. It holds however this package was installed."""
    declared = (line.partition(";") for line in requires("benchmarl-explore") or [])
    packages = [package.strip() for package, _, marker in declared if f'"{extra}"' in marker]
    return f"run `{join(['pip', 'install', *packages])}`."


def require_count(setting: str, value: Any) -> int:
    """``value``, which must be a positive whole number. ``1e4`` is one."""
    whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    require(
        whole and value > 0, setting, "null" if value is None else value, "a positive whole number"
    )
    return int(value)


class ExploreTask(TaskClass):
    """A task with discrete actions whose environment follows BenchMARL's key conventions.

    Attributes:
        packages: the modules that it needs, each with the way to install it.
    """

    packages: ClassVar[dict[str, str]] = {}

    def missing(self) -> str | None:
        """What to install before this task can run, if anything."""
        return next((how for name, how in self.packages.items() if find_spec(name) is None), None)

    def feature_names(self, env: EnvBase) -> Sequence[str | None] | None:
        """A name for each entry of the state. An entry named None is hidden from bonuses."""
        return getattr(env, "state_feature_names", None)

    def action_factors(self, env: EnvBase) -> dict[str, list[int]]:
        """For groups whose action is a row-major index into several choices, each choice's size."""
        return {}

    def visits(self, env: EnvBase, states: Tensor) -> Tensor | None:
        """On a map, how often ``[batch, features]`` states put each agent on each cell."""
        return None

    def save_env(self, env: EnvBase) -> dict[str, Any] | None:
        """The simulator's state as tensors and plain values, or None if it cannot be saved."""
        return None

    def load_env(self, env: EnvBase, state: dict[str, Any]) -> None:
        """Put back what :meth:`save_env` gave."""
        raise NotImplementedError

    def supports_continuous_actions(self) -> bool:
        """No."""
        return False

    def supports_discrete_actions(self) -> bool:
        """Yes."""
        return True

    def has_render(self, env: EnvBase) -> bool:
        """Whether the environment draws itself."""
        return hasattr(env, "render")

    def max_steps(self, env: EnvBase) -> int:
        """The length of the longest episode."""
        return require_count("task.max_steps", self.config["max_steps"])

    def expected_steps(self, env: EnvBase) -> int:
        """The length of episodes to plan memory for."""
        return self.max_steps(env)

    def validate(self) -> None:
        """Refuse a time limit that is not one, before a simulator meets it."""
        if "max_steps" in self.config:
            self.max_steps(None)

    def kwargs(self) -> dict[str, Any]:
        """``task.kwargs``."""
        kwargs = self.config.get("kwargs") or {}
        require(
            isinstance(kwargs, Mapping), "task.kwargs", kwargs, "given as +task.kwargs.NAME=VALUE"
        )
        return dict(kwargs)

    @staticmethod
    def log_info(batch: TensorDictBase) -> dict[str, float]:
        """The numbers in a collected batch's infos."""
        return info_metrics([batch], "collection")

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        """The agents of each group."""
        return dict(env.group_map)

    def _select(self, env: EnvBase, *keys: Any) -> Composite | None:
        spec = env.full_observation_spec_unbatched
        selected = Composite(device=spec.device)
        for key in keys:
            if key in spec.keys(True):
                if isinstance(key, tuple):
                    selected[key[0]] = Composite(shape=spec[key[0]].shape, device=spec.device)
                selected[key] = spec[key].clone()
        return None if selected.is_empty() else selected

    def observation_spec(self, env: EnvBase) -> Composite:
        """Each group's ``observation``."""
        return self._select(env, *((group, "observation") for group in self.group_map(env)))

    def action_mask_spec(self, env: EnvBase) -> Composite | None:
        """Each group's ``action_mask``."""
        return self._select(env, *((group, "action_mask") for group in self.group_map(env)))

    def state_spec(self, env: EnvBase) -> Composite | None:
        """The root ``state``."""
        return self._select(env, "state")

    def info_spec(self, env: EnvBase) -> Composite | None:
        """The root ``info``."""
        return self._select(env, "info")

    def action_spec(self, env: EnvBase) -> Composite:
        """Each group's ``action``."""
        return env.full_action_spec_unbatched


class TaskList(Task):
    """An enum of tasks whose defaults are in this package's ``conf/task``."""

    @staticmethod
    def of(name: str, kind: type[ExploreTask]) -> Any:
        """The enum with a member for each YAML file of a family, such as ``SmaxTask["3M"]``."""
        files = sorted((yaml_files.CONF / "task" / kind.env_name()).glob("*.yaml"))
        members: Any = dict.fromkeys(file.stem.upper() for file in files)
        family: Any = TaskList(name, members, module=kind.__module__)
        family.associated_class = staticmethod(lambda: kind)
        return family

    def defaults(self, path: str | None = None) -> dict[str, Any]:
        """The default config, changed by the file at ``path`` if there is one."""
        default = yaml_files.CONF / "task" / self.env_name() / f"{self.name.lower()}.yaml"
        layers = [yaml_files.read(file, "task") for file in (default, path) if file is not None]
        return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.merge(*layers), resolve=True))

    def get_from_yaml(self, path: str | None = None) -> TaskClass:
        """The task with :meth:`defaults`."""
        return self.get_task(self.defaults(path))
