"""Opens what earlier versions stored. Nothing else in the package knows their formats.

Format 1 named our classes by their modules, and our weights by the attributes that held them.
Format 2 has gained settings.
"""

import re
import sys
from collections.abc import Mapping
from pkgutil import resolve_name
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

PACKAGE = "benchmarl_explore."
CLASSES = {
    "algorithms.configs.QmixPlusConfig": "algorithm/qmix_plus",
    "algorithms.configs.VdnPlusConfig": "algorithm/vdn_plus",
    "algorithms.configs.TmaeConfig": "algorithm/tmae",
    "algorithms.configs.EeceConfig": "algorithm/eece",
    "algorithms.configs.ScoutConfig": "algorithm/scout",
    "modules.units.UnitsConfig": "model/units",
    "tasks.grid.GridClass": "task/grid",
    "tasks.smax.SmaxClass": "task/smax",
    "tasks.smac.SmacStockClass": "task/smacv2",
    "tasks.smac.Smacv2SparseClass": "task/smacv2_sparse",
    "tasks.smac.SmacSparseClass": "task/smac_sparse",
    "tasks.vmas.VmasStockClass": "task/vmas",
    "tasks.vmas.VmasSparseClass": "task/vmas_sparse",
    "tasks.simulators.PettingZooStockClass": "task/pettingzoo",
    "tasks.simulators.LbfClass": "task/lbf",
    "tasks.simulators.RwareClass": "task/rware",
    "tasks.simulators.GrfClass": "task/grf",
    "tasks.custom.CustomPettingZoo": "task/custom/pettingzoo",
    "tasks.custom.CustomVmas": "task/custom/vmas",
    "tasks.custom.CustomTorchRL": "task/custom/torchrl",
}
NETWORK_KEYS = [
    (r"body\.agents\.(\d+)\.cells\.", r"agents.core.\1.cells."),
    (r"body\.agents\.(\d+)\.(network|head)\.", r"agents.head.\1."),
    (r"body\.network\.model\.", "agents.encoder.model."),
    (r"body\.(network|head)\.(?!model\.)", "agents.head."),
    (r"body\.cells\.", "agents.core.cells."),
    (r"mixer\.", "mixer."),
]
STANDARDIZERS = {"observation": "exploiter.agents.inputs.observation.", "state": "exploiter.state."}
LATER_SETTINGS = {"patience": None, "value_ceiling": False, "final_lr": 1.0}
EARLIER_DEFAULTS = {"scout": {"final_n_steps": 2}}  # Stored runs hold them, with or without effect.
LEARNER_MARKS = {"dual_policy", "shaping", "explorer"}
OPTIMIZERS = {"exploiter": "loss", "explorer": "loss_explorer"}


def settings(old: Mapping[str, Any]) -> dict[str, Any]:
    """An algorithm's settings, with the later ones at the values that keep its behaviour."""
    scout = "frontier" in old
    new = {
        "sampler": "frontier" if scout else "uniform",
        "frontier": {"share": 0.5, "half_life": 50, "candidates": 8192, "lead": 10},
        "wander": {"chance": 0.02, "longest": 20},
        "gain_weight": 0.0,
        "target_speed": 1.0,
        "final_n_steps": None,
        "sequence_steps": 16,
        "scale_pixels": False,
        "max_state_features": None,
        "continuous_actions": False,
        "action_bins": 3,
        "factor_actions": False,
        **LATER_SETTINGS,
        **old,
    }
    new["shaping"] = {**old["shaping"], "schedule": "rewarded_episodes"}
    new["explorer"] = {
        **old["explorer"],
        "rule": "episode" if scout else "step",
        "schedule": "shortfall" if scout else "linear",
        "mixer": None if scout else "vdn",
        "sampler": None,
        "bonus_scale": 1.0,
        "final_weight": 1.0,
    }
    if scout and old["dual_policy"]:  # Its gains were added to a bonus that `shaping` sized.
        shaping, gains = old["shaping"], old["gain_weight"]
        unit = old["return_scale"] * max(1 - old["explorer"]["gamma"], 0.01)
        fade = shaping["final_scale"] / (shaping["scale"] or 1)
        new["explorer"]["bonus_scale"] = shaping["scale"] * unit
        new["gain_weight"] = gains and gains / (gains + fade)
        new["shaping"] |= {"scale": 0.3, "final_scale": 0.015, "half_life": 10}
    if str((old["weighting"] or {}).get("_target_")).endswith(".CausalWeighting"):
        new["weighting"] = {"typical_values": False, **old["weighting"]}
    return new


def record(old: Any, version: int = 1) -> Any:
    """A run's record of that format, or any part of it."""
    if isinstance(old, list):
        return [record(item, version) for item in old]
    if not isinstance(old, dict):
        return old
    new = {key: record(item, version) for key, item in old.items()}
    if version > 1:
        return LATER_SETTINGS | new if new.keys() >= LEARNER_MARKS else new
    for marker in ("_class_", "_task_"):
        if (path := str(new.get(marker))).startswith(PACKAGE):
            del new[marker]  # Our blocks of settings are plain mappings.
            name = CLASSES.get(path.removeprefix(PACKAGE))
            new = new if name is None else {marker: name, **new}
    return settings(new) if new.keys() >= LEARNER_MARKS else new


def _under(state: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {key[len(prefix) :]: value for key, value in state.items() if key.startswith(prefix)}


def _network(loss: Mapping[str, Any], role: str, target: bool = False) -> dict[str, Any]:
    """A learner's online or target weights, in the order of its optimiser's vector."""
    old = _under(loss, f"{role}.target_" if target else f"{role}.")
    return {
        re.sub(f"^{pattern}", name, key.removeprefix("agents.")): value
        for key, value in old.items()
        for pattern, name in NETWORK_KEYS
        if re.match(pattern, key.removeprefix("agents."))
    }


def weights(loss: Mapping[str, Any]) -> dict[str, Any]:
    """The standardisers and online networks of a group's loss, under a trainer's keys."""
    parts = {f"standardizers.{k}": _under(loss, old) for k, old in STANDARDIZERS.items()}
    parts |= {f"learners.{role}": _network(loss, role) for role in OPTIMIZERS}
    return {f"{name}.{key}": value for name, part in parts.items() for key, value in part.items()}


def _learner(loss: Mapping[str, Any], role: str, optimizer: Any, learner: Any) -> dict[str, Any]:
    state = learner.get_extra_state() | {"target": _network(loss, role, target=True)}
    if optimizer and (adam := optimizer["state"].get(0)):
        shapes = learner.update.shapes
        names = [name for name in _network(loss, role) if name in shapes]
        vectors = {
            "gradient_mean": "exp_avg",
            "gradient_square": "exp_avg_sq",
            "largest_square": "max_exp_avg_sq",
        }
        for new in (new for new, old in vectors.items() if old in adam):
            parts = adam[vectors[new]].split([shapes[name].numel() for name in names])
            state[new] = {k: part.view(shapes[k]) for k, part in zip(names, parts, strict=True)}
        state["updates"] = int(adam["step"])
    return state


def _trainer(old: Mapping[str, Any], trainer: Any, frames: int) -> dict[str, Any]:
    loss, new = old["loss"], weights(old["loss"])
    for role, learner in trainer.learners.items():
        optimizer = old.get("optimizers", {}).get(OPTIMIZERS[role])
        new[f"learners.{role}._extra_state"] = _learner(loss, role, optimizer, learner)
    fresh = trainer.state_dict()  # Tests of features that format 1 did not make start afresh.
    new |= {k: v for k, v in fresh.items() if k.endswith(("delayed_sums", "prediction.sums"))}
    for index, name in enumerate(trainer.intrinsic or ()):
        for key, value in _under(loss, f"intrinsic.registered.{index}.").items():
            listed = key == "scorer.sample._extra_state"
            key = re.sub(r"\.seated$", ".paired", key)
            new[f"intrinsic.{name}.{key}"] = [value] * bool(value) if listed else value
    largest, rewarded = loss["_extra_state"]
    stats = trainer.stats.state_dict() | {"frames": frames, "largest_return": largest}
    stats |= {"rewarded_episodes": rewarded, "best_score": largest * bool(rewarded)}
    if old["buffer"] is not None:
        returns = old["buffer"]["judge"]
        stats |= {"best_score": returns["record"], "running_sums": returns["sums"]}
        stats |= {"recent_scores": returns["recent"], "recent_costs": returns["recent"].abs()}
        stats["rewarded_episodes"] *= returns["record"] > 0
        stats["exploiter_scores"] = returns["recent"]
    elif rewarded:
        stats["recent_scores"] = stats["exploiter_scores"] = torch.zeros(1)
    clock = loss.get("intrinsic._extra_state", {})
    stats["planned_frames"] = clock.get("horizon", stats["planned_frames"])
    return new | {"_extra_state": {"stats": stats, "rescore_cursor": clock.get("cursor", 0)}}


def _replay(old: Mapping[str, Any] | None, trainer: Any, experiment: Any) -> dict[str, Any] | None:
    if old is None:
        return None
    layout, config, sampling = trainer.layout, experiment.config, trainer.replay.sampling
    rows, n_envs = dict(old["storage"]["rows"]), config.off_policy_n_envs_per_worker
    sizes = [torch.Size(shape).numel() for shape in layout.observation_shapes]
    leaves = rows.pop("observation").split(sizes, -1)
    for name, shape, leaf in zip(
        layout.observation_fields, layout.observation_shapes, leaves, strict=True
    ):
        rows[name] = leaf.reshape(*leaf.shape[:2], *shape)
    rows |= {name: field[:, None] for name, field in rows.items() if name.startswith("bonus_")}
    # The rings' sizes were not stored. They followed from the settings like this.
    episode = experiment.max_steps + 1
    least = 2 * -(-config.off_policy_collected_frames_per_batch // n_envs) + 2
    least += episode * (sampling.steps is None or sampling.success_fraction > 0)
    *rings, reserve = trainer.replay.storage.size.tolist()
    reserve = max(reserve, episode + 1) if sampling.success_fraction else 1
    storage = {
        "sizes": [max(ring, least) for ring in rings] + [reserve],
        "head": old["storage"]["head"],
        "rows": {name: [field] for name, field in rows.items()},
    }
    return {"storage": storage, "longest": old["longest"]}


def is_old(loss: Mapping[str, Any]) -> bool:
    """Whether this is the state of one of our losses in format 1."""
    return "exploiter.state.count" in loss


def checkpoint(old: dict[str, Any], experiment: Any) -> dict[str, Any]:
    """A checkpoint of ``ExploreExperiment``, for the experiment that its record describes."""
    new = old | {"groups": dict(old["groups"])}
    for name, group in old["groups"].items():
        if is_old(group["loss"]) and hasattr(trainer := experiment.losses.get(name), "learners"):
            new["policy"] = None
            new["groups"][name] = {
                "loss": _trainer(group, trainer, old["counters"]["total_frames"]),
                "optimizers": {},
                "target_counter": None,
                "buffer": _replay(group["buffer"], trainer, experiment),
            }
    return new


def upgrade_stock_checkpoints(experiment: Any) -> None:
    """Let BenchMARL's own ``Experiment`` restore our algorithms. It has no hook for this."""
    if experiment.config.restore_file is None:
        return

    def load_state_dict(state: dict[str, Any]) -> None:
        del experiment.load_state_dict
        for name, trainer in experiment.losses.items():
            if is_old(state.get(f"loss_{name}", ())):
                group = {"loss": state[f"loss_{name}"], "buffer": state[f"buffer_{name}"]}
                state[f"loss_{name}"] = _trainer(group, trainer, state["state"]["total_frames"])
                state[f"buffer_{name}"] = _replay(group["buffer"], trainer, experiment)
                if "collector" in state:
                    state["collector"]["policy_state_dict"] = experiment.policy.state_dict()
        experiment.load_state_dict(state)

    experiment.load_state_dict = load_state_dict


def pickled_settings(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of an algorithm's config, as BenchMARL's ``config.pkl`` holds them."""
    if "sampler" in state:
        return LATER_SETTINGS | state
    return settings({k: vars(v) if hasattr(v, "__dict__") else v for k, v in state.items()})


class _PickledModule(ModuleType):
    """A module that such a ``config.pkl`` names, and that no longer exists."""

    def __getattr__(self, name: str) -> Any:
        if name in ("Shaping", "Wander", "Frontier"):
            return SimpleNamespace
        if name == "UnitsConfig":
            return resolve_name("benchmarl_explore:UnitsConfig")
        raise AttributeError(name)


for _name in (
    "modules",
    "modules.units",
    "modules.explorers",
    "data.frontier",
    "objectives.learner",
):
    sys.modules[PACKAGE + _name] = _PickledModule(PACKAGE + _name)
