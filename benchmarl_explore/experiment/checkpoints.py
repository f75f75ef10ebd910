"""Writes and reads checkpoint files."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from benchmarl_explore.errors import UserError
from benchmarl_explore.run_folder import FORMAT, replacing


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


def resume_point(folder: Path) -> str | None:
    """The ``restore_file`` that continues a run. None starts it again from its first frame."""
    return str(latest(folder)) if listing(folder) else None


def save(state: dict[str, Any], folder: Path, frames: int, keep: int | None) -> None:
    """Write a checkpoint, and only then remove all but the ``keep`` newest."""
    path = folder / "checkpoints" / f"checkpoint_{frames}.pt"
    try:
        path.parent.mkdir(exist_ok=True)
        with replacing(path, durable=True) as file:
            torch.save(state, file)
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
    for old in listing(folder)[: -keep if keep else 0]:
        old.unlink()


def load(path: Path) -> dict[str, Any]:
    """Read a checkpoint onto the CPU, without running any code from it."""
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        state = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise UserError(f"There is no checkpoint at {path}.") from error
    except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, OSError) as error:
        reason = "it holds code" if isinstance(error, pickle.UnpicklingError) else error
        raise UserError(
            f"The checkpoint {path} is corrupt ({reason}). Move it away to use the one before it."
        ) from error
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise UserError(
            f"{path} is not a checkpoint of format {FORMAT}. "
            "One of stock BenchMARL's resumes with `python -m benchmarl.resume`."
        )
    return state
