"""Errors that the command line shows as a message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A setting, a file or an installation that the user has to fix."""


def require(condition: bool, setting: str, value: object, expected: str) -> None:
    """Refuse ``setting`` unless ``condition`` holds."""
    if not condition:
        raise UserError(f"{setting}={value} is not valid: it must be {expected}.")


def unknown(kind: str, name: str, known: Iterable[str], prefix: str = "") -> UserError:
    """The error for a mistyped name, with the nearest real ones, each after ``prefix``."""
    nearest = get_close_matches(name, list(known), n=3, cutoff=0.3)
    hint = f" Nearest: {', '.join(prefix + other for other in nearest)}." if nearest else ""
    return UserError(f"Unknown {kind} '{prefix}{name}'.{hint}")


def require_positive(settings: object, prefix: str, *names: str) -> None:
    """Refuse any of the named attributes that is not above zero."""
    for name in names:
        value = getattr(settings, name)
        require(value > 0, f"{prefix}.{name}", value, "positive")


def require_share(settings: object, prefix: str, *names: str) -> None:
    """Refuse any of the named attributes that is outside [0, 1]."""
    for name in names:
        value = getattr(settings, name)
        require(0 <= value <= 1, f"{prefix}.{name}", value, "between 0 and 1")


def require_not_negative(settings: object, prefix: str, *names: str) -> None:
    """Refuse any of the named attributes that is set and below zero."""
    for name in names:
        value = getattr(settings, name)
        require(value is None or value >= 0, f"{prefix}.{name}", value, "0 or more")
