"""A sweeper for a study that is not a full product of its tasks, algorithms and seeds."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import read_write

NARROWING = ("task", "task.twist", "algorithm", "bonus", "seed")
NAMES = ("algorithm.name", "bonus.name")
"""These narrow too, to a variant that the study names. Its name on the others would be false."""
Job = dict[str, str]


def _product(overrides: list[Override]) -> list[Job]:
    (jobs,) = BasicSweeper.split_arguments(overrides, None)
    return [{item.partition("=")[0]: item.partition("=")[2] for item in job} for job in jobs]


def _words(job: Job) -> list[str]:
    return [f"{key}={value}" for key, value in job.items()]


def _narrowed(jobs: list[Job], key: str, value: str) -> list[Job]:
    """The jobs with this value.

    A new algorithm or bonus takes the place of the first, and a new seed runs in every cell.
    """
    known = list(dict.fromkeys(job[key] for job in jobs if key in job))
    if value not in known and (key.startswith("task") or key in NAMES):
        raise HydraException(f"The study has no {key}={value}. It has: {', '.join(known)}.")
    if value not in known and key == "seed":  # Cells need not share their seeds.
        return list({str(job | {key: value}): job | {key: value} for job in jobs}.values())
    chosen = value if value in known else next(iter(known), None)
    return [job | {key: value} for job in jobs if job.get(key) == chosen]


class SuiteSweeper(BasicSweeper):
    """Runs several sweeps as one. ``docs/analysis.md`` says how the command line narrows them.

    Args:
        sweeps: each is a mapping like the basic sweeper's ``params``.
        params: what all of them share.
        jobs: where the chosen jobs are written down, for ``benchmarl resume``.
    """

    def __init__(
        self, sweeps: Iterable[Mapping[str, Any]], params: Mapping[str, Any], jobs: Any = None
    ) -> None:
        super().__init__(max_batch_size=None)
        self.sweeps = [{**params, **sweep} for sweep in sweeps]

    def _settings_of(self, algorithm: str, task: str) -> set[str]:
        assert self.hydra_context is not None and self.config is not None
        cfg = self.hydra_context.config_loader.load_configuration(
            self.config.hydra.job.config_name,
            [*self.config.hydra.overrides.hydra, f"algorithm={algorithm}", f"task={task}"],
            RunMode.RUN,
        )
        return set(cfg.algorithm)

    def _fitted(self, jobs: list[Job]) -> list[Job]:
        """Without the ``algorithm.*`` settings that a job's algorithm does not have."""
        tasks = {job["algorithm"]: job["task"] for job in jobs if "algorithm." in " ".join(job)}
        settings = {name: self._settings_of(name, task) for name, task in tasks.items()}
        return [
            {
                key: value
                for key, value in job.items()
                if not key.startswith("algorithm.")
                or key.split(".")[1] in settings[job["algorithm"]]
            }
            for job in jobs
        ]

    def split_arguments(  # type: ignore[override]
        self, overrides: list[Override], max_batch_size: int | None
    ) -> list[list[list[str]]]:
        """One batch, of the study's jobs that the command line asks for."""
        parse = OverridesParser.create().parse_overrides
        jobs = [job for sweep in self.sweeps for job in _product(parse(_words(sweep)))]
        given = {item.get_key_element(): item for item in overrides}
        for key in (key for key in (*NARROWING, *NAMES) if key in given):
            values = [choice[key] for choice in _product([given[key]])]
            if key in NARROWING or any(job.get(key) in values for job in jobs):
                jobs = [job for value in values for job in _narrowed(jobs, key, value)]
                del given[key]
        changes = _product(list(given.values()))
        batch = [_words(job | change) for job in self._fitted(jobs) for change in changes]
        assert self.config is not None
        with read_write(sweeper := self.config.hydra.sweeper):
            sweeper.jobs = [shlex.join(job) for job in batch]
        return [batch]

    def validate_batch_is_legal(self, batch: Sequence[Sequence[str]]) -> None:
        """One job for each algorithm. Composing every job would take minutes."""
        examples = {item: job for job in batch for item in job if item.startswith("algorithm=")}
        super().validate_batch_is_legal(list(examples.values()))
