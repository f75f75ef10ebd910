"""``benchmarl list``: the algorithms and tasks, and what each still needs."""

import textwrap
import warnings
from collections import defaultdict

from benchmarl.environments import task_config_registry

from benchmarl_explore import tasks, yaml_files
from benchmarl_explore.algorithms.bonus_settings import shipped_bonuses


def _names(stock: bool) -> list[str]:
    root = yaml_files.STOCK_CONF if stock else yaml_files.CONF
    return sorted(path.stem for path in root.glob("algorithm/*.yaml"))


def algorithms() -> list[str]:
    """Every value of ``algorithm=``."""
    return _names(stock=False) + _names(stock=True)


def _section(title: str, names: list[str]) -> None:
    print(
        title,
        textwrap.fill(" ".join(names), 100, initial_indent="    ", subsequent_indent="    "),
        sep="\n",
    )


def main() -> None:
    """Print the lists."""
    _section("Algorithms", _names(stock=False))
    _section("BenchMARL's algorithms", _names(stock=True))
    _section("Bonuses for any of them", shipped_bonuses())
    families = defaultdict(list)
    with warnings.catch_warnings(action="ignore"):
        for key, member in task_config_registry.items():
            task = member.get_task({})
            needs = tasks.missing(task)
            status = "ready" if needs is None else f"needs {needs.splitlines()[0]}"
            actions = "" if task.supports_discrete_actions() else " (continuous actions only)"
            families[f"Tasks {task.env_name()}/*{actions}: {status}"].append(key.split("/")[1])
    print()
    for title in sorted(families, key=lambda title: (not title.endswith("ready"), title)):
        _section(title, families[title])
