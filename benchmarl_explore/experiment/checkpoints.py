"""Writes and reads checkpoint files."""

import mmap
import pickle
import zipfile
from collections.abc import Callable, Container
from copy import copy
from itertools import filterfalse
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import Tensor

from benchmarl_explore.errors import UserError
from benchmarl_explore.run_folder import BEST, FORMAT, replacing

REPLAY_KEYS = ("buffer", "replay")


def frames_of(path: Path) -> int:
    """The frames that had been collected when a checkpoint was written."""
    return int(path.stem.removeprefix("checkpoint_"))


def listing(folder: Path) -> list[Path]:
    """A run's checkpoints, oldest first."""
    files = folder.glob("checkpoints/checkpoint_*.pt")
    return sorted((f for f in files if f.stem.removeprefix("checkpoint_").isdigit()), key=frames_of)


def latest(folder: Path) -> Path:
    """A run's newest checkpoint."""
    if not (files := listing(folder)):
        raise UserError(f"{folder} has no checkpoint yet.")
    return files[-1]


def best(folder: Path) -> Path:
    """The checkpoint, with no replay, of a run's best evaluation."""
    if not (folder / BEST).is_file():
        raise UserError(f"{folder} has no {BEST}, which needs evaluations and checkpoints.")
    return folder / BEST


def resume_point(folder: Path) -> str | None:
    """The ``restore_file`` that continues a run. None starts it again from its first frame."""
    return str(latest(folder)) if listing(folder) else None


def _map_tensors(function: Callable[[Tensor], Tensor], value: Any, skip: Container = ()) -> Any:
    """Nested dicts and lists with ``function`` applied to each tensor, but not under ``skip``."""
    if isinstance(value, dict):
        value = copy(value)  # A module's state_dict has attributes.
        for key in filterfalse(skip.__contains__, value):
            value[key] = _map_tensors(function, value[key], skip)
    elif type(value) in (list, tuple):
        return type(value)(_map_tensors(function, item, skip) for item in value)
    return function(value) if isinstance(value, Tensor) else value


def _trimmed(view: Tensor) -> Tensor:
    """The same memory as a storage of its own, since torch saves all of a view's storage."""
    if type(view) is Tensor and view.untyped_storage().nbytes() <= view.nbytes:
        return view
    view = view.detach().contiguous()
    start = view.storage_offset() * view.element_size()
    storage = view.untyped_storage()[start : start + view.nbytes]
    empty = torch.empty(0, dtype=view.dtype, device=view.device)
    return empty.set_(storage, 0, view.shape, view.stride())


def save(state: dict[str, Any], folder: Path, frames: int, keep: int | None) -> None:
    """Write a checkpoint, and only then remove all but the ``keep`` newest."""
    write(state, folder / "checkpoints" / f"checkpoint_{frames}.pt", folder)
    for old in listing(folder)[: -keep if keep else 0]:
        old.unlink()


def write(state: dict[str, Any], path: Path, folder: Path) -> None:
    """Replace ``path``, a file of the run in ``folder``, once the new one is on the disk.

    ``state`` may hold views of large tensors. A contiguous one is written without a copy.
    """
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path, durable=True) as file:
            torch.save(_map_tensors(_trimmed, state), file)
            file.flush()
            if unsafe := torch.serialization.get_unsafe_globals_in_checkpoint(file.name):
                raise UserError(
                    "A checkpoint may hold only tensors and plain values, "
                    f"not {', '.join(unsafe)}. "
                    "Convert it in the callback or bonus that saves it."
                )
    except (OSError, RuntimeError) as error:  # torch reports a failed write as a RuntimeError.
        cause = error.__context__ if isinstance(error.__context__, OSError) else error
        raise UserError(
            f"Could not write {path}: {cause}. Earlier checkpoints are intact: "
            f"free some space, then run `benchmarl resume {folder}`."
        ) from error


def load(path: Path, mapped: bool = False) -> dict[str, Any]:
    """Read a checkpoint onto the CPU, without running any code from it.

    Args:
        path: the file.
        mapped: leave the replay in the file, to be copied piece by piece. Keep no part of it.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        # A private mapping protects the file, but Linux refuses one that exceeds the memory.
        huge = path.stat().st_size > psutil.virtual_memory().total
        flags = mmap.MAP_SHARED if huge else mmap.MAP_PRIVATE
        with torch.serialization.set_default_mmap_options(flags):
            state = torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except FileNotFoundError as error:
        raise UserError(f"There is no checkpoint at {path}.") from error
    except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, OSError) as error:
        reason = "it holds code" if isinstance(error, pickle.UnpicklingError) else error
        raise UserError(
            f"The checkpoint {path} is corrupt ({reason}). Move it away to use the one before it."
        ) from error
    if not isinstance(state, dict) or state.get("format") not in range(1, FORMAT + 1):
        raise UserError(
            f"{path} is not a checkpoint of format {FORMAT} or earlier. "
            "One of stock BenchMARL's resumes with `python -m benchmarl.resume`."
        )
    return _map_tensors(torch.clone, state, REPLAY_KEYS) if mapped else state
