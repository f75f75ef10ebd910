"""Hydra's command line, made to take what people type and to say plainly what it cannot."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass

import yaml
from benchmarl.environments import task_config_registry
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import OmegaConf
from omegaconf.errors import (
    ConfigAttributeError,
    ConfigKeyError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)

from benchmarl_explore.commands import listing
from benchmarl_explore.errors import UserError, unknown


def quote(argument: str, sweep: bool = False) -> str:
    """``KEY=VALUE``, with a value such as ``résumé`` or ``run (1)`` quoted as Hydra requires.

    In a ``sweep``, commas still separate values.
    """
    key, equals, value = argument.partition("=")
    if not equals or key.startswith("-") or value.startswith(("[", "{", "'", '"')):
        return argument
    try:
        OverridesParser.create().parse_overrides([argument])
    except OverrideParseException:
        texts = map(os.path.expanduser, value.split(",") if sweep else [value])
        return f"{key}=" + ",".join(QuotedString(t, Quote.single).with_quotes() for t in texts)
    return argument


@contextmanager
def explained() -> Iterator[None]:
    """Turn what Hydra, OmegaConf and the YAML parser raise into a one-line ``UserError``."""
    try:
        yield
    except yaml.YAMLError as error:
        raise UserError(
            f"A config file is not valid YAML: {' '.join(str(error).split())}"
        ) from error
    except (HydraException, OmegaConfBaseException) as error:
        raise _explain(error) from error


def _explain(error: Exception) -> UserError:
    first = str(error).strip().splitlines()[0]
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.partition("/")
        if group == "task" or name.startswith("for_task/"):
            return unknown("task", name.removeprefix("for_task/"), task_config_registry)
        if not name:
            return UserError(first)
        return unknown(
            group, name, listing.algorithms() if group == "algorithm" else error.options or []
        )
    if isinstance(error, MissingMandatoryValue):
        return UserError(f"{error.full_key} must be set, as in {error.full_key}=VALUE.")
    if isinstance(error, OverrideParseException):
        return UserError(
            f"Cannot read {error.override}: it must be KEY=VALUE. In a list or a mapping, quote "
            """any text with special characters, as in "key=['é']"."""
        )
    if first.startswith(("You must specify", "Error resolving interpolation '${task}'")):
        return UserError("Choose both algorithm=NAME and task=NAME. `benchmarl list` shows them.")
    cause = error.__cause__ or error.__context__
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and cause.parent_node is not None:
        siblings, key = cause.parent_node, str(cause.key)
        prefix = str(cause.full_key).removesuffix(key)
        message = str(unknown("setting", key, map(str, siblings), prefix))
        if first.startswith("In '"):
            return UserError(f"{first.partition(':')[0]}: {message}")
        extensible = prefix and not is_dataclass(OmegaConf.get_type(siblings))
        return UserError(message + (f" To add it, write +{prefix}{key}=." if extensible else ""))
    if isinstance(cause, OmegaConfBaseException):
        first = f"{first.rstrip('.:')}: {str(cause).splitlines()[0]}"
    return UserError(first)
