"""Finds the runs in folders and stores. Files are known by their content, not by their place."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarl_explore import run_folder
from benchmarl_explore.analysis import store
from benchmarl_explore.analysis.reading import DAMAGE, read_results
from benchmarl_explore.analysis.run import Run
from benchmarl_explore.errors import UserError

SIGNATURES = {
    ".json": re.compile(rb'"(step_\d+|absolute_metrics)"\s*:'),
    ".jsonl": re.compile(f'"{store.MARKER}"'.encode()),
}


def _holds_results(path: Path) -> bool:
    if (signature := SIGNATURES.get(path.suffix.lower())) is None or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return bool(signature.search(file.read(1 << 20).replace(b"\0", b"")))
    except OSError:
        return True  # Reading it will name the cause.


def _files(paths: Sequence[str | Path], notes: list[str]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        notes.append(f"{error.filename} could not be opened ({error.strerror}), and is left out.")

    seen = set()
    for root in (Path(path).expanduser() for path in paths):
        if root.is_file() and root.suffix.lower() in SIGNATURES:
            yield root
            continue
        if not root.is_dir():
            raise UserError(f"{root} is not a folder or a file of results.")
        for name, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
            if (real := os.path.realpath(name)) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders.sort()
            named = [Path(name, file) for file in sorted(files) if ".json" in file.lower()]
            results = list(filter(_holds_results, named))
            if not results and {run_folder.RECORD, "config.pkl"} & set(files):
                # Whatever is here was its results file.
                if not (results := [path for path in named if path.suffix == ".json"]):
                    notes.append(f"{name} has no evaluation yet, and is left out.")
            elif not results and files and folders == [".hydra"]:
                notes.append(f"{name} is a job that failed before training, and is left out.")
            yield from results


def _stored(path: Path, line: bytes) -> list[Run]:
    return [store.parse(path, line)[0]]


def _read(path: Path, notes: list[str]) -> Iterator[Run]:
    parts = {str(path): partial(read_results, path)}
    if path.suffix.lower() == ".jsonl":
        parts = {
            f"Line {n} of {path}": partial(_stored, path, line) for n, line in store.lines(path)
        }
    for place, read in parts.items():
        try:
            for run in read():
                if all(map(math.isfinite, run.evaluations["return"])):
                    yield run
                else:
                    notes.append(f"{place} has a return that is NaN or infinite, and is left out.")
        except DAMAGE as error:
            cause = str(error).partition("\n")[0]
            notes.append(f"{place} could not be read as results ({cause}), and is left out.")


def find_runs(paths: Sequence[str | Path], notes: list[str]) -> list[Run]:
    """The runs at or below ``paths``, each once. What is left out is named in ``notes``."""
    runs: dict[str, Run] = {}
    for path in _files(paths, notes):
        for run in _read(path, notes):
            # Of two copies, take the more complete. A folder has more metrics than a store.
            runs[run.key] = max(
                runs.get(run.key, run),
                run,
                key=lambda run: (run.finished, run.length, Path(run.location).is_dir()),
            )
    if not runs:
        places = ", ".join(map(str, paths))
        raise UserError(" ".join([f"No results were found in {places}.", *notes[:3]]))
    return list(runs.values())
