"""Refuses a task setting that building the task's environment does not use."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from benchmarl.environments import TaskClass, task_config_registry

from benchmarl_explore.errors import UserError, unknown
from benchmarl_explore.tasks import ExploreTask, extend


class WatchedConfig(dict[str, Any]):
    """A task's config that remembers the keys asked for. Passing it on whole asks for all."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.read: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        """As a dict's."""
        self.read.add(key)
        return super().get(key, default)

    def items(self) -> Any:
        """As a dict's."""
        self.read.update(self.keys())
        return super().items()

    def __iter__(self) -> Iterator[str]:  # Makes ** and dict() go through __getitem__.
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _default_keys(task: TaskClass) -> set[str] | None:
    """The keys in the task's YAML file, or None for a task that is not in the registry."""
    family = (m for key, m in task_config_registry.items() if key.startswith(f"{task.env_name()}/"))
    for member in sorted(family, key=lambda member: member.name != task.name):
        if type(extend(member.get_task({}))) is type(task):
            return set(member.get_from_yaml().config)
    return None


@contextmanager
def all_read(task: TaskClass, trained: Collection[str] = ()) -> Iterator[None]:
    """While the environment is built, see which of the keys that the user added are used.

    A key is unused if the task never reads it, or passes it to a simulator that rejects it.
    ``trained`` names the keys that a stored run already had, which are never refused.
    """
    if not isinstance(task, ExploreTask) or (defaults := _default_keys(task)) is None:
        yield
        return
    config, watched = task.config, WatchedConfig(task.config)
    added = sorted(set(config) - defaults - set(trained))

    def refusal(key: str) -> UserError:
        return unknown("setting", key, sorted((defaults | watched.read) - set(added)), "task.")

    task.config = watched
    try:
        with warnings.catch_warnings():
            for key in added:  # VMAS only warns.
                warnings.filterwarnings("error", f"Scenario kwargs: .*'{re.escape(key)}':")
            yield
    except (TypeError, UserWarning) as error:
        for key in added:
            if f"argument '{key}'" in str(error) or f"'{key}':" in str(error):
                raise refusal(key) from error
        raise
    finally:
        task.config = config
    for key in added:
        if key not in watched.read:
            raise refusal(key)
