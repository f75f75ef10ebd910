"""Writes run folders with chosen scores, without training."""

import json
from pathlib import Path

from benchmarl_explore import analysis, run_folder


def write(
    algorithm,
    seed,
    curve,
    task="e/t",
    *,
    finished=True,
    first=None,
    where=None,
    groups=None,
    success=True,
    scale=10,
    task_config=None,
    summary=None,
    **sections,
):
    """A run with the success rates ``curve`` at frames 100, 200, ... Its return is a multiple."""
    folder = Path(where or f"runs/{len(list(Path().glob('runs/*')))}")
    folder.mkdir(parents=True)
    steps = {
        f"step_{i}": {"step_count": 100 * i, "return": [scale * rate]}
        | ({"success": [rate]} if success else {})
        | (groups or {})
        for i, rate in enumerate(curve, 1)
    }
    family, name = task.split("/")
    seeds = {f"seed_{seed}": {"absolute_metrics": {"return": [99]}} | steps}
    (folder / "r.json").write_text(json.dumps({family: {name: {algorithm: seeds}}}))
    settings = {"task": {"config": task_config or {}}, "seed": seed, "config": {}} | sections
    settings["config"] = {"lr": 0.1, "loggers": [seed]} | settings["config"]
    record = {"format": run_folder.FORMAT, "versions": [{"commit": "abc"}], "experiment": settings}
    run_folder.write_yaml(folder / run_folder.RECORD, record)
    totals = {"finished": finished, "seconds": 4, "successful_episodes": int(bool(first))}
    totals |= {"first_success_frame": first} if first else {}
    run_folder.write_yaml(folder / run_folder.SUMMARY, totals | (summary or {}))
    return folder


def log(folder, **metrics):
    """Log each metric's values at frames 100, 200, ... Returns the folder of CSV files."""
    (scalars := folder / "r" / "scalars").mkdir(parents=True)
    for name, values in ({"counters_total_frames": range(100, 20_001, 100)} | metrics).items():
        (scalars / f"{name}.csv").write_text("".join(f"{i},{x}\n" for i, x in enumerate(values)))
    return scalars


def rows(runs):
    """The number of seeds in each row of the table by task."""
    return analysis.task_table(runs).set_index(["task", "method"])["seeds"].to_dict()
