"""Times a stretch of a full-length run, so that it makes the choices that a user's run does."""

import json
import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from benchmarl.experiment import Callback


class Enough(Exception):
    """Ends a run early."""


def run_until(experiment: Any, enough: Callable[[], bool]) -> None:
    """Train a task of one group, and ask after each batch's updates whether to stop."""

    class Ask(Callback):
        def on_train_end(self, training_td: object, group: str) -> None:
            if enough():
                raise Enough

    experiment.callbacks.append(Ask())  # Only now, since BenchMARL pickles those it starts with.
    with suppress(Enough):
        experiment.run()


def in_process(python: str, script: str, job: dict[str, Any]) -> Any:
    """What ``script --job`` prints last, in a fresh interpreter."""
    command = [python, script, "--job", json.dumps(job)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(title: str, columns: Iterable[object]) -> None:
    """Print the start of a Markdown table."""
    print(f"\n{title}\n")
    row(*(names := list(columns)))
    row(*["---"] * len(names))
