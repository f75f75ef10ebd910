"""Reads one results file and what lies beside it. Nothing is unpickled or imported."""

import ast
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import translate
from pathlib import Path
from typing import Any

import yaml

from benchmarl_explore import run_folder

# Settings that say where and how a run is kept, and not what it learns or how it is measured.
INCIDENTAL = re.compile(
    "|".join(
        translate(pattern)
        for pattern in [
            "experiment.*_device",
            "experiment.loggers",
            "experiment.render",
            "experiment.*checkpoint*",
            "experiment.save_folder",
            "experiment.restore_*",
            "experiment.project_name",
            "experiment.wandb*",
            "experiment.create_json",
            "experiment.parallel_collection",
            "algorithm.cuda_graph",
            "algorithm.compile *._is_critic",
            "paper.*",
            "seed",
            "threads",
        ]
    )
)
SECTIONS = {"config": "experiment"} | {
    f"{name}_config": name for name in ("experiment", "algorithm", "model", "critic_model", "task")
}


@dataclass
class Run:
    """One seed of one algorithm on one task."""

    folder: Path
    task: str
    algorithm: str
    seed: str
    steps: list[dict[str, Any]]
    source: str = "unknown"
    settings: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flatten(
                item, name if key == "_type_" else f"{name}.{key}" if name else str(key)
            )
    elif not INCIDENTAL.match(name):
        yield name, str(value)


def _sections(config: Mapping[str, Any]) -> dict[str, Any]:
    return {SECTIONS.get(name, name): value for name, value in config.items()}


def _our_settings(folder: Path) -> dict[str, Any]:
    settings = _sections(run_folder.read_record(folder)["experiment"])
    return settings | {"task": settings["task"]["config"]}


def _stock_settings(folder: Path) -> tuple[str, dict[str, Any]]:
    """From the CSV logger's copy of the settings, or else from Hydra's."""
    for path in folder.glob("*/texts/hparams*.txt"):
        text = re.sub(r"<class ('[\w.]+')>", r"\1", path.read_text())
        text = re.sub(r"\w*Path\(('[^']*')\)", r"\1", text)
        lines = (line.partition(": ") for line in text.splitlines())
        found = {name: value for name, _, value in lines if name in SECTIONS}
        return "benchmarl", _sections({name: _literal(value) for name, value in found.items()})
    if (path := folder.parent / ".hydra" / "config.yaml").is_file():
        return "benchmarl_hydra", yaml.load(path.read_bytes(), yaml.CSafeLoader)
    return "unknown", {}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _last_value(folder: Path, metric: str) -> float:
    for path in folder.glob(f"*/scalars/{metric}.csv"):
        return float(path.read_text().rpartition(",")[2])
    return math.nan


def _stock_facts(folder: Path, settings: dict[str, Any], evaluated: int) -> dict[str, Any]:
    config = settings.get("experiment")
    config = config if isinstance(config, dict) else {}
    budget, frames = config.get("max_n_frames") or 0, _last_value(folder, "counters_total_frames")
    if math.isnan(frames):  # BenchMARL does not evaluate after the last whole interval.
        frames = evaluated + config.get("evaluation_interval", 1) - 1
    limited = config.get("max_n_iters") is None
    iterations = _last_value(folder, "counters_iter") + 1
    return {
        "finished": frames >= budget
        if limited
        else not iterations < (config.get("max_n_iters") or 0),
        "seconds": _last_value(folder, "timers_total_time"),
        "first_success_frame": _last_value(folder, "exploration_first_success_frame"),
        "successful_episodes": _last_value(folder, "exploration_successful_episodes"),
        "coverage": _last_value(folder, "exploration_coverage"),
    }


def read_results(path: Path) -> list[Run]:
    """The runs in a results file: one, unless files were merged."""
    runs = []
    for family, tasks in json.loads(path.read_bytes()).items():
        for task, algorithms in tasks.items():
            for algorithm, seeds in algorithms.items():
                for seed, data in seeds.items():
                    steps = [step for name, step in data.items() if name.startswith("step_")]
                    steps.sort(key=lambda step: step["step_count"])
                    if not steps or not all(step["return"] for step in steps):
                        raise ValueError("it has no evaluation returns")
                    runs.append(
                        Run(
                            path.parent,
                            f"{family}/{task}",
                            algorithm,
                            seed.removeprefix("seed_"),
                            steps,
                        )
                    )
    if not runs:
        raise ValueError("it is empty")
    if len(runs) == 1:
        (run,) = runs
        if (path.parent / run_folder.RECORD).is_file():
            run.source, settings = "explore", _our_settings(path.parent)
            run.facts = {"finished": False} | run_folder.read_summary(path.parent)
        else:
            run.source, settings = _stock_settings(path.parent)
            run.facts = _stock_facts(path.parent, settings, run.steps[-1]["step_count"])
        run.settings = dict(_flatten(settings))
    return runs
