"""Frames per second on each family's preset, beside those of another checkout, on one thread.

A stretch of each full-length run is timed after two batches of start-up. One evaluation is timed
too, and counted as often as the preset asks for it. Checkpoints are left out. Use an idle machine.

    python benchmarks/presets.py --against OTHER_CHECKOUT/.venv/bin/python
"""

import argparse
import json
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from types import FrameType
from typing import Any

from benchmarl.environments import task_config_registry
from timing import header, in_process, row, run_until

import benchmarl_explore as explore
from benchmarl_explore.algorithms import SCHEMAS

# Each task, with a part of the paths of its simulator's code.
SIMULATORS = {
    "grid/pass": "/tasks/grid/",
    "vmas_sparse/navigation": "/vmas/",
    "smax/3m": "/tasks/smax/",
    "pettingzoo/simple_spread": "/pettingzoo/",
    "lbf/8x8_2p_2f_coop": "/lbforaging/",
    "rware/tiny_2ag": "/rware/",
    "custom/pettingzoo": "/toys.py",
}
TRIVIAL = {"factory": "toys:Corridor", "kwargs": {}, "max_steps": 50}


class Profile:
    """Adds up the seconds in collection and in the simulator, by looking at the stack often."""

    def __init__(self, simulator: str) -> None:
        self.simulator, self.seconds, self.last = simulator, Counter(), time.perf_counter()
        signal.signal(signal.SIGALRM, self._sample)
        signal.setitimer(signal.ITIMER_REAL, 0.003, 0.003)

    def _sample(self, number: int, frame: FrameType | None) -> None:
        before, self.last = self.last, time.perf_counter()
        stack = [caller.f_code for caller, _ in traceback.walk_stack(frame)]
        elapsed = self.last - before
        self.seconds["all"] += elapsed
        self.seconds["collection"] += elapsed * any(code.co_name == "collect" for code in stack)
        self.seconds["simulator"] += elapsed * any(self.simulator in c.co_filename for c in stack)

    def stop(self) -> Counter:
        """The seconds."""
        signal.setitimer(signal.ITIMER_REAL, 0)
        return self.seconds


def measure(name: str, algorithm: str, frames: int) -> dict[str, float]:
    """The speed of one run, and the shares of its training time and of its whole time."""
    kind, preset = task_config_registry[name], explore.experiment_preset(name)
    task = kind.get_task(dict(TRIVIAL)) if name.startswith("custom/") else kind.get_from_yaml()
    parts = task, SCHEMAS[algorithm].get_from_yaml(), explore.model_preset(name), 0
    first, found = 2 * preset.off_policy_collected_frames_per_batch, {}

    def enough() -> bool:
        if experiment.total_frames == first:
            found["profile"] = Profile(SIMULATORS[name])
        if experiment.total_frames < first + frames:
            return False
        found.update(found["profile"].stop())
        start = time.perf_counter()
        experiment.evaluate()
        found["evaluation"] = (time.perf_counter() - start) / preset.evaluation_interval
        return True

    with tempfile.TemporaryDirectory() as folder:
        never = {"evaluation_interval": 1000 * preset.evaluation_interval, "checkpoint_interval": 0}
        config = replace(preset, save_folder=folder, **never)
        experiment = explore.ExploreExperiment(*parts, config, threads=1)
        run_until(experiment, enough)
    training = found["all"] / (experiment.total_frames - first)
    speed = 1 / (training + found["evaluation"])
    shares = {k: found[k] / found["all"] * training * speed for k in ("collection", "simulator")}
    return {"speed": speed, **shares, "evaluation": found["evaluation"] * speed}


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", help="the Python of another checkout's environment")
    parser.add_argument("--tasks", nargs="+", choices=SIMULATORS, default=list(SIMULATORS))
    parser.add_argument(
        "--algorithms", nargs="+", choices=SCHEMAS, default=["qmix_plus", "tmae", "scout", "eece"]
    )
    parser.add_argument("--frames", type=int, default=20_000, help="20,000 hold a causal refresh")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if job := options.job:
        sys.path.append(str(Path(__file__).parents[1] / "tests"))  # For the trivial task.
        results = {name: measure(job["task"], name, job["frames"]) for name in job["algorithms"]}
        return print(json.dumps(results))
    shares = ("collection", "simulator", "evaluation")
    compared = ["The other's", "Ratio"] if options.against else []
    header(
        "Frames/s, and shares of the time. The simulator's is a part of collection's.",
        ["Task", "Algorithm", "Frames/s", *compared, *map(str.capitalize, shares)],
    )
    ratios: dict[str, list[float]] = {name: [] for name in options.algorithms}
    for task in options.tasks:
        job = vars(options) | {"task": task}
        other: Any = options.against and in_process(options.against, __file__, job)
        for name, run in in_process(sys.executable, __file__, job).items():
            cells = [f"`{task}`", f"`{name}`", f"{run['speed']:,.0f}"]
            if other:
                ratios[name].append(run["speed"] / other[name]["speed"])
                cells += [f"{other[name]['speed']:,.0f}", f"{ratios[name][-1]:.2f}"]
            row(*cells, *(f"{run[share]:.0%}" for share in shares))
    if options.against:
        ratios["all"] = [ratio for some in ratios.values() for ratio in some]
        header("Ratios", ["", *ratios])
        for label, summary in (("Geometric mean", geometric_mean), ("Least", min)):
            row(label, *(f"{summary(some):.2f}" for some in ratios.values()))


if __name__ == "__main__":
    main()
