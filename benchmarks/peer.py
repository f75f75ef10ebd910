"""Seconds to an 80% win rate on dense SMAX 2s3z: JaxMARL's own scripts beside our algorithms.

    pip install flashbax   # for JaxMARL's QMIX
    python benchmarks/peer.py --fetch [--limit 900] [--cores 2] [--seeds 0 1 2]
    python benchmarks/peer.py --jaxmarl CHECKOUT --contenders pqn_vdn_64 qmix_plus

Runs take turns on the same cores, each in a fresh process. Use an idle Linux machine.

JaxMARL's scripts keep their settings, on the installed ``jaxmarl``, but are tested as often as ours
and in as many environments. ``*_64`` narrows their networks from 512 units, which suit a GPU. Their
win rate is over all battles that end within 128 steps, and ours is over one for each environment.
Start-up lasts until a run's first report, so it includes the first batch.
"""

import argparse
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from typing import Any, NamedTuple

URL = "https://github.com/FLAIROx/JaxMARL.git"
COMMIT = "c793d095618c6d3edfb5632802348f57b70a4b94"
SCRIPTS = "baselines/QLearning"
FRAMES, TEST_INTERVAL, TEST_ENVS = 10_000_000, 40_000, 64
PQN = ["pqn_vdn_rnn.py", "+alg=pqn_vdn_rnn_smax"]
QMIX = ["qmix_rnn.py", "+alg=ql_rnn_smax"]
NARROW_MIXER = ["alg.MIXER_EMBEDDING_DIM=32", "alg.MIXER_HYPERNET_HIDDEN_DIM=64"]
PEERS = {
    "pqn_vdn_512": PQN,
    "pqn_vdn_64": [*PQN, "alg.HIDDEN_SIZE=64"],
    "qmix_512": QMIX,
    "qmix_64": [*QMIX, "alg.HIDDEN_SIZE=64", *NARROW_MIXER],
}
OURS = ["qmix_plus", "tmae", "eece", "scout"]
Reports = list[tuple[int, float]]


class Report(NamedTuple):
    """A win rate, with the time since the process began."""

    seconds: float
    frames: int
    rate: float


def fetch() -> Path:
    """The pinned commit's scripts, in the cache folder."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folder = cache / "benchmarl_explore" / f"JaxMARL-{COMMIT[:7]}"
    if not (folder / SCRIPTS).is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        for step in ("init", f"fetch --depth 1 {URL} {COMMIT}", f"restore -s {COMMIT} {SCRIPTS}"):
            subprocess.run(["git", *step.split()], cwd=folder, check=True)
    return folder


def run_script(script: str, *overrides: str) -> None:
    """Run a script of JaxMARL's. What it would send to wandb goes to ``reports.txt``."""

    def log(metrics: dict[str, Any], **options: Any) -> None:
        with open("reports.txt", "a") as file:
            print(int(metrics["env_step"]), float(metrics["test_returned_won_episode"]), file=file)

    wandb: Any = SimpleNamespace(init=lambda **options: None, log=log)
    sys.modules["wandb"], sys.argv = wandb, [script, *overrides]
    runpy.run_path(script, run_name="__main__")


def peer_command(name: str, checkout: Path, seed: int, frames: int) -> list[str]:
    """The command line of one of ``PEERS``."""
    script, *settings = PEERS[name]
    return [
        *(sys.executable, str(Path(__file__).resolve()), "--script"),
        *(str(checkout.resolve() / SCRIPTS / script), *settings, f"SEED={seed}"),
        *("alg.MAP_NAME=2s3z", f"alg.TOTAL_TIMESTEPS={frames}"),
        f"alg.TEST_INTERVAL={TEST_INTERVAL / frames}",
        *(f"alg.TEST_NUM_ENVS={TEST_ENVS}", "WANDB_MODE=offline", "SAVE_PATH=null"),
    ]


def peer_reports(folder: Path) -> Reports:
    """The frames and the latest win rate after each update."""
    lines = "".join(path.read_text() for path in folder.glob("reports.txt")).split("\n")[:-1]
    return [(int(frames), float(rate)) for frames, rate in map(str.split, lines)]


def our_command(name: str, seed: int) -> list[str]:
    """The command line of one of our algorithms, on the task's preset."""
    return [
        *(str(Path(sys.executable).with_name("benchmarl")), "run", f"algorithm={name}"),
        *("task=smax/2s3z", "task.dense_reward=true", f"seed={seed}", "hydra.run.dir=out"),
        f"experiment.max_n_frames={FRAMES}",
        f"experiment.evaluation_interval={TEST_INTERVAL}",
        f"experiment.evaluation_episodes={TEST_ENVS}",
    ]


def our_reports(folder: Path) -> Reports:
    """The frames and the win rate of each evaluation."""
    for path in folder.glob("out/[!.]*/*.json"):
        data = json.loads(path.read_text())
        for _ in ("family", "task", "algorithm", "seed"):
            (data,) = data.values()
        steps = (step for name, step in data.items() if name.startswith("step_"))
        return [(step["step_count"], mean(step["success"])) for step in steps if "success" in step]
    return []


def race(
    command: list[str], read: Callable[[Path], Reports], target: float, limit: float
) -> list[Report]:
    """Run a command until it reports the ``target``, ends, or has had ``limit`` seconds."""
    reports: list[Report] = []
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/output.txt", "w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
        try:
            while (seconds := time.perf_counter() - start) < limit:
                status = process.poll()
                reports += [Report(seconds, *row) for row in read(Path(folder))[len(reports) :]]
                if status:
                    sys.exit(
                        f"{' '.join(command)} failed:\n{Path(output.name).read_text()[-3000:]}"
                    )
                if status == 0 or any(report.rate >= target for report in reports):
                    break
                time.sleep(0.2)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    return reports


def cells(reports: list[Report], target: float) -> list[str]:
    """A run's start-up, its seconds to the target without and with that, its rate and frames."""
    if not reports:
        return ["over the limit", "not reached", "not reached", "", ""]
    start_up = reports[0].seconds
    if hit := next((report for report in reports if report.rate >= target), None):
        times = [f"{hit.seconds - start_up:.0f}", f"{hit.seconds:.0f}"]
        return [f"{start_up:.0f}", *times, f"{hit.rate:.0%}", f"{hit.frames:,}"]
    best, frames = max(report.rate for report in reports), reports[-1].frames
    return [f"{start_up:.0f}", "not reached", "not reached", f"{best:.0%}", f"{frames:,}"]


def main() -> None:
    """Print a row of the table as each run ends."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--jaxmarl", type=Path, help="a checkout of JaxMARL")
    source.add_argument("--fetch", action="store_true", help=f"download its commit {COMMIT[:7]}")
    parser.add_argument("--contenders", nargs="+", default=[*PEERS, *OURS])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--limit", type=float, default=900, help="seconds for each run")
    parser.add_argument("--target", type=float, default=0.8)
    parser.add_argument(
        "--peer-frames",
        type=int,
        default=FRAMES,
        help="JaxMARL's epsilon falls in a tenth of these",
    )
    parser.add_argument(
        "--peer-settings", nargs="+", default=[], help="overrides for JaxMARL, as in alg.LR=0.001"
    )
    args = parser.parse_args()
    checkout = args.jaxmarl or fetch()
    if not (checkout / SCRIPTS).is_dir():
        parser.error(f"{checkout} is no checkout of JaxMARL: it has no {SCRIPTS}.")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])
    os.environ["JAX_PLATFORMS"] = "cpu"
    goal = f"To {args.target:.0%}, s"
    print(f"| Run | Seed | Start-up, s | {goal} | With start-up, s | Best rate | Frames |")
    print("|---" * 7 + "|")
    for seed in args.seeds:
        for name in args.contenders:
            if name in PEERS:
                command = peer_command(name, checkout, seed, args.peer_frames) + args.peer_settings
                reports = race(command, peer_reports, args.target, args.limit)
            else:
                reports = race(our_command(name, seed), our_reports, args.target, args.limit)
            print("|", " | ".join([name, str(seed), *cells(reports, args.target)]), "|", flush=True)


if __name__ == "__main__":
    run_script(*sys.argv[2:]) if sys.argv[1:2] == ["--script"] else main()
