"""Frames per second of our algorithms beside stock BenchMARL's QMIX, on the same work.

Stock QMIX runs under BenchMARL's own ``Experiment`` and ours under ``ExploreExperiment``, with one
config: BenchMARL's default run of 3 million frames, without evaluation. Only a stretch is timed.
Start-up is everything until the end of a first batch with few updates, compilation included.
Runs alternate, each in a fresh process. Use an idle machine.

    python benchmarks/speed.py dispersion
    python benchmarks/speed.py smax --batches 1 --scale 0.5
"""

import argparse
import json
import sys
import tempfile
import time
from statistics import median
from typing import Any

import psutil
import torch
from benchmarl.algorithms import QmixConfig
from benchmarl.environments import task_config_registry
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import GruConfig, MlpConfig
from timing import header, in_process, row, run_until

from benchmarl_explore import ExploreExperiment
from benchmarl_explore.algorithms import SCHEMAS

STEPS = 100  # Of each environment in a batch. Stock QMIX's sequences are this long.
WORKLOADS = {"dispersion": ("vmas/dispersion", 128), "smax": ("smax/2s3z", 2 * STEPS)}
GOALS = {
    "cpu": {"qmix_plus": 4, "tmae": 4, "scout": 2.5, "eece": 1.2},
    "cuda": {"qmix_plus": 10, "tmae": 8, "eece": 5},
}
FIRST_UPDATES = 8  # Enough to capture a CUDA graph.


def build(job: dict[str, Any], folder: str) -> Any:
    """The experiment of one algorithm on one workload."""
    name, batch = WORKLOADS[job["workload"]]
    task, recurrent = task_config_registry[name].get_from_yaml(), job["workload"] == "smax"
    if recurrent:
        model = GruConfig.get_from_yaml()
        model.hidden_size, model.mlp_num_cells = 64, [64]
    else:
        model = MlpConfig.get_from_yaml()
        model.num_cells = [64, 64]
    config, envs = ExperimentConfig.get_from_yaml(), round(60 * job["scale"])
    config.off_policy_n_envs_per_worker = envs
    config.off_policy_collected_frames_per_batch = envs * STEPS
    config.off_policy_n_optimizer_steps = 1000 * envs // 60
    config.off_policy_train_batch_size, config.off_policy_memory_size = batch, 100_000
    config.evaluation, config.loggers, config.save_folder = False, ["csv"], folder
    config.sampling_device = config.train_device = config.buffer_device = job["device"]
    if job["algorithm"] == "qmix":
        return Experiment(task, QmixConfig.get_from_yaml(), model, job["seed"], config)
    algorithm = SCHEMAS[job["algorithm"]].get_from_yaml()
    algorithm.cuda_graph = job["device"] == "cuda"
    if recurrent:
        algorithm.sequence_steps = STEPS
    return ExploreExperiment(task, algorithm, model, job["seed"], config)


def measure(job: dict[str, Any]) -> dict[str, Any]:
    """Run one algorithm."""
    torch.set_num_threads(job["threads"])
    marks = []
    with tempfile.TemporaryDirectory() as folder:
        experiment = build(job, folder)
        config = experiment.config
        updates = config.off_policy_n_optimizer_steps
        config.off_policy_n_optimizer_steps = FIRST_UPDATES

        def enough() -> bool:
            if job["device"] == "cuda":
                torch.cuda.synchronize()
            marks.append(time.time())
            config.off_policy_n_optimizer_steps = updates
            return len(marks) > job["batches"]

        run_until(experiment, enough)
    frames = job["batches"] * config.off_policy_collected_frames_per_batch
    return {
        "speed": frames / (marks[-1] - marks[0]),
        "start_up": marks[0] - psutil.Process().create_time(),
        "compiled": getattr(experiment.algorithm, "compiled", False),
    }


def main() -> None:
    """Print the table of one workload."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workload", nargs="?", choices=WORKLOADS, default="dispersion")
    parser.add_argument("--algorithms", nargs="+", choices=SCHEMAS, default=list(GOALS["cpu"]))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--batches", type=int, default=3, help="how many are timed")
    parser.add_argument(
        "--scale", type=float, default=1, help="of 60 environments, 6,000 frames and 1,000 updates"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", choices=GOALS, default="cpu", help="cuda also sets cuda_graph")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        return print(json.dumps(measure(options.job)))
    runs: dict[str, list[Any]] = {name: [] for name in ("qmix", *options.algorithms)}
    for seed in range(options.repeats):
        for name, results in runs.items():
            job = vars(options) | {"algorithm": name, "seed": seed}
            results.append(in_process(sys.executable, __file__, job))
            print(name, results[-1], file=sys.stderr)
    header(
        f"`{WORKLOADS[options.workload][0]}` on {options.device}, median of {options.repeats}",
        ["Algorithm", "Frames/s (range)", "Times stock", "Goal", "Compiled", "Start-ups, s"],
    )
    stock = median(run["speed"] for run in runs["qmix"])
    for name, results in runs.items():
        speeds = [run["speed"] for run in results]
        row(
            f"`{name}`",
            f"{median(speeds):,.0f} ({min(speeds):,.0f} to {max(speeds):,.0f})",
            f"{median(speeds) / stock:.2f}",
            GOALS[options.device].get(name, ""),
            "yes" if results[0]["compiled"] else "no",
            ", ".join(f"{run['start_up']:.0f}" for run in results),
        )


if __name__ == "__main__":
    main()
