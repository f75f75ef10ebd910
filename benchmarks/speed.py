"""Frames per second of our algorithms beside stock BenchMARL's QMIX, on the same work.

Stock QMIX runs under BenchMARL's own ``Experiment`` and ours under ``ExploreExperiment``, with
one config. Runs alternate, each in a fresh process. Use an idle machine.

    python benchmarks/speed.py [--workload dispersion smax] [--threads 1 2] [--repeats 3]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

# Stock QMIX rounds a recurrent batch up to whole 100-step sequences, so that one asks for 200.
WORKLOADS = {"dispersion": ("vmas/dispersion", "mlp", 128), "smax": ("smax/2s3z", "gru", 200)}


def build(job: dict, folder: str) -> Any:
    """The experiment of one algorithm on one workload."""
    import torch
    from benchmarl.algorithms import QmixConfig
    from benchmarl.environments import task_config_registry
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.models import GruConfig, MlpConfig

    from benchmarl_explore import ExploreExperiment
    from benchmarl_explore.algorithms import SCHEMAS

    task, kind, batch = WORKLOADS[job["workload"]]
    if kind == "mlp":
        model = MlpConfig.get_from_yaml()
        model.num_cells = [64, 64]
    else:
        model = GruConfig.get_from_yaml()
        model.hidden_size, model.mlp_num_cells = 64, [64]
    config = ExperimentConfig.get_from_yaml()
    config.off_policy_n_envs_per_worker = 60
    config.off_policy_n_optimizer_steps = job["updates"]
    config.off_policy_train_batch_size = job.get("batch") or batch
    config.off_policy_memory_size = 100_000
    config.max_n_frames = 6000 * (1 + job["batches"])
    config.evaluation, config.loggers, config.save_folder = False, ["csv"], folder
    config.sampling_device = config.train_device = config.buffer_device = job["device"]
    torch.set_num_threads(job["threads"])
    if job["algorithm"] == "qmix":
        host, algorithm = Experiment, QmixConfig.get_from_yaml()
    else:
        host = Experiment if job.get("stock_host") else ExploreExperiment
        algorithm = SCHEMAS[job["algorithm"]].get_from_yaml()
        algorithm.compile = job.get("compile", False)
        algorithm.cuda_graph = job["device"] != "cpu"
    return host(task_config_registry[task].get_from_yaml(), algorithm, model, job["seed"], config)


def measure(job: dict) -> dict[str, float]:
    """Run one algorithm. What the first batch takes beyond the others is start-up."""
    start = time.perf_counter()
    import torch
    from benchmarl.experiment import Callback

    marks = []

    class Clock(Callback):
        def on_train_end(self, training_td: object, group: str) -> None:
            if job["device"] != "cpu":
                torch.cuda.synchronize()
            marks.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder:
        experiment = build(job, folder)
        experiment.callbacks.append(Clock())  # Afterwards, since BenchMARL pickles callbacks.
        experiment.run()
    speed = 6000 * job["batches"] / (marks[-1] - marks[0])
    return {"speed": speed, "start_up": marks[0] - start - 6000 / speed}


def in_process(job: dict) -> dict[str, float]:
    """:func:`measure` in a fresh interpreter."""
    command = [sys.executable, __file__, "--job", json.dumps(job)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    """Print a table for each workload."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workload", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument(
        "--algorithms", nargs="+", default=["qmix", "qmix_plus", "tmae", "eece", "scout"]
    )
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--batches", type=int, default=2, help="timed batches of 6,000 frames")
    parser.add_argument("--updates", type=int, default=1000, help="for each batch")
    parser.add_argument("--batch", type=int, help="frames in an update")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--compile", action="store_true", help="set algorithm.compile")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        print(json.dumps(measure(options.job)))
        return
    for workload in options.workload:
        runs = {(name, threads): [] for threads in options.threads for name in options.algorithms}
        for seed in range(options.repeats):
            for (name, threads), results in runs.items():
                own = {"workload": workload, "algorithm": name, "threads": threads, "seed": seed}
                results.append(in_process(vars(options) | own))
        speeds = {key: [run["speed"] for run in results] for key, results in runs.items()}
        medians = {key: statistics.median(own) for key, own in speeds.items()}
        first = options.algorithms[0]
        best = max(medians[first, threads] for threads in options.threads)
        print(
            f"\n{workload}\n| algorithm | threads | frames/s (range) | times {first} | start-up |"
        )
        print("|---|---|---|---|---|")
        for (name, threads), own in speeds.items():
            start_up = statistics.median(run["start_up"] for run in runs[name, threads])
            median = medians[name, threads]
            print(
                f"| `{name}` | {threads} | {median:.0f} ({min(own):.0f} to {max(own):.0f}) "
                f"| {median / best:.2f} | {start_up:.1f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
