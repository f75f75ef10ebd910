"""Kills runs at random moments, resumes them, and compares them with unbroken ones.

For a longer check than the test suite's: ``python tests/kills.py 50``.
"""

import multiprocessing
import os
import random
import signal
import sys
import tempfile
from pathlib import Path

import torch
from support import build, evaluations, scalars
from torch.utils._pytree import tree_flatten_with_path

from benchmarl_explore import open_run, run_folder
from benchmarl_explore.experiment import checkpoints

CASES = [
    ("tmae", "grid/push_box", "mlp"),
    ("eece", "vmas/dispersion", "gru"),
    ("qmix", "vmas/navigation", "mlp"),
    ("eece", "smax/3m", "mlp"),
]
SETTINGS = {
    "max_n_frames": 640,
    "checkpoint_interval": 80,
    "evaluation_interval": 120,
    "evaluation_episodes": 4,
}


def comparable_state(folder):
    """The last checkpoint's values by path, without those that depend on the process."""
    leaves, _ = tree_flatten_with_path(checkpoints.load(checkpoints.latest(folder)))
    skipped = ("time", "'simulator'", "'random'")
    return {str(path): x for path, x in leaves if not any(word in str(path) for word in skipped)}


def assert_same_run(first, second):
    """The same last checkpoint, results and metrics, apart from times."""
    one, two = map(comparable_state, (first, second))
    assert one.keys() == two.keys()
    for path, value in one.items():
        assert value.equal(two[path]) if torch.is_tensor(value) else value == two[path], path
    assert evaluations(first) == evaluations(second)
    own, other = (
        {k: v for k, v in scalars(f).items() if "timers" not in k} for f in (first, second)
    )
    assert own == other


def attempt(case, folder, calls, mid_save):
    """Start or resume, and die after so many function calls or halfway through a checkpoint."""
    torch.set_num_threads(1)
    os.environ["TQDM_DISABLE"] = "1"
    runs = run_folder.find_runs(folder)
    experiment = open_run(folder) if runs else build(*case, save_folder=str(folder), **SETTINGS)
    save, left = torch.save, [calls]

    def count(frame, event, argument):
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), signal.SIGKILL)

    def dying_save(state, file):
        save(state, file)
        if left[0] < calls // 2:
            file.truncate(file.tell() // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    if mid_save:
        torch.save = dying_save
    if calls:
        sys.setprofile(count)
    experiment.run(progress=False)


def check(case, kills, root, seed):
    """Kill one run up to ``kills`` times. Returns how many kills landed, and how many mid-save."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarl_explore", "vmas", "torch._dynamo"])
    chance, landed = random.Random(seed), []

    def run(name, calls=0, mid_save=False):
        (root / name).mkdir(parents=True, exist_ok=True)
        process = context.Process(target=attempt, args=(case, root / name, calls, mid_save))
        process.start()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL if calls else 0)
        return process.exitcode != 0

    run("unbroken")
    for kill in range(kills):
        if not run("broken", chance.randrange(100_000, 1_500_000), mid_save=kill % 2 == 1):
            break
        landed.append(any(root.glob("broken/*/checkpoints/*.partial")))
    run("broken")
    assert_same_run(*(run_folder.find_run(root / name) for name in ("unbroken", "broken")))
    return len(landed), sum(landed)


if __name__ == "__main__":
    total = saving = seed = 0
    while total < int(sys.argv[1]):
        case = CASES[seed % len(CASES)]
        with tempfile.TemporaryDirectory() as scratch:
            kills, mid_save = check(case, 6, Path(scratch), seed)
        total, saving, seed = total + kills, saving + mid_save, seed + 1
        print(
            f"{case}: identical after {kills} kills. In all {total}, {saving} mid-save.", flush=True
        )
