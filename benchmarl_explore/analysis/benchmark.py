"""The runs of ``docs/results.md``, which are installed with the package."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from benchmarl_explore.analysis.finding import find_runs
from benchmarl_explore.analysis.notes import about
from benchmarl_explore.analysis.run import Run
from benchmarl_explore.errors import UserError

EARLIER = "earlier"
"""The folder of a store that holds runs by an earlier version of the code."""
METHODS = {"qmix", "vdn", "qmix_plus", "rnd", "eece", "tmae", "scout", "mappo"}
METHODS |= {"qplex", "ices", "emc", "cds", "fox", "smmae"}
"""The benchmark's algorithms, with any ``bonus=``. The store also has their ablations."""


def folder() -> Path:
    """The store."""
    return Path(str(files("benchmarl_explore.results")))


def is_earlier(location: str) -> bool:
    """Whether a run's location is in a store's folder of earlier runs."""
    return ".jsonl#" in location and Path(location).parent.name == EARLIER


def beside(own: Sequence[Run], notes: list[str]) -> list[Run]:
    """The benchmark's runs on the tasks of ``own``, marked so that no row pools the two."""
    tasks = {(run.task, run.twist) for run in own}
    stored = [
        replace(run, mark=" [stored]")
        for run in find_runs([folder()], notes)
        if run.algorithm.partition("+")[0] in METHODS
        and (not own or (run.task, run.twist) in tasks)
    ]
    if not stored:
        names = ", ".join(sorted(f"{task} {twist}".strip() for task, twist in tasks))
        raise UserError(f"The benchmark has no stored run on {names}. Leave out --benchmark.")
    for task in sorted({run.task for run in stored}):
        old = {run.algorithm for run in stored if run.task == task and is_earlier(run.location)}
        if old:
            text = f"On {task}, an earlier version made the stored {', '.join(sorted(old))}."
            notes.append(about(task, text))
    return stored
