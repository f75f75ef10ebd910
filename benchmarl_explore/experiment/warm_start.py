"""``init_from``: starts a run from another's networks."""

import warnings
from typing import Any

import torch

from benchmarl_explore import migration
from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment.state import brief
from benchmarl_explore.objectives.trainer import Trainer


@torch.no_grad()
def warm_start(experiment: Any, state: dict[str, Any]) -> None:
    """Take another run's policy and value networks, and none of its progress."""
    try:
        for group, loss in experiment.losses.items():
            saved = state["groups"][group]["loss"]
            if not isinstance(loss, Trainer):
                loss.load_state_dict(saved)
                continue
            if left := _copy_exploiter(
                loss, migration.weights(saved) if migration.is_old(saved) else saved
            ):
                warnings.warn(
                    f"init_from: group {group} starts afresh in {', '.join(left)}.", stacklevel=1
                )
    except (RuntimeError, KeyError) as error:
        raise UserError(
            f"init_from needs a run with the same observations, actions and model: {brief(error)}"
        ) from error


def _copy_exploiter(trainer: Trainer, saved: dict[str, Any]) -> list[str]:
    """Any of our algorithms can start from any other. Returns the parts that did not fit."""

    def part(prefix: str) -> dict[str, Any]:
        return {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}

    def shapes(weights: dict[str, Any]) -> dict[str, torch.Size]:
        return {name: value.shape for name, value in weights.items() if torch.is_tensor(value)}

    learner, left = trainer.learners["exploiter"], []
    agents, fresh = part("learners.exploiter.agents."), learner.agents.state_dict()
    # Only the layer that reads the agents' ids changes with the size of the team.
    changed = [k for k, shape in shapes(fresh).items() if shapes(agents).get(k, shape) != shape]
    if len(changed) == 1 and learner.inputs.id_columns is not None:
        (name,), ids = changed, learner.inputs.id_columns
        old, new = agents[name], fresh[name].clone()
        after = new.shape[-1] - ids.stop
        kept = min(ids.stop, old.shape[-1] - after)
        same_view = shapes(part("standardizers.observation."))["mean"] == (ids.start,)
        if same_view and old.ndim == 2 and len(old) == len(new) and kept >= ids.start:
            new[:, :kept], new[:, ids.stop :] = old[:, :kept], old[:, old.shape[-1] - after :]
            agents[name] = new
            left += ["the weights on the new agents' ids"] * (kept < ids.stop)
    learner.agents.load_state_dict(agents)
    optional = {"the mixer": (learner.mixer, "learners.exploiter.mixer.")}
    for name, module in trainer.standardizers.items():
        optional[f"the standardisation of the {name}"] = module, f"standardizers.{name}."
    for name, (module, prefix) in optional.items():
        if shapes(part(prefix)) == shapes(module.state_dict()):
            module.load_state_dict(part(prefix))
        else:
            left.append(name)
    learner.state.target.copy_(learner.state.online)
    return left
