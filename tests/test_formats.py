"""Stored runs: format 1 opens whole, and format 2 does not depend on the package's layout.

Commit bb723bf wrote each archive: a run of 80 frames, and in ``expected.pt`` what that code made
of it. That is, for each group, some inputs with their greedy actions and values, and for each
learner the rows online weights, target weights and, where they were saved, Adam's moments.
"""

import pickle
import re
import tarfile
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
import yaml
from benchmarl.experiment import Experiment
from support import algorithm_config, evaluations, train, weights
from tensordict import TensorDict
from torch.testing import assert_close
from torchrl.envs import ExplorationType, set_exploration_type

from benchmarl_explore import ExploreExperiment, UnitsConfig, migration, open_run, run_folder
from benchmarl_explore.experiment import checkpoints
from benchmarl_explore.experiment.record import stable_names

FIXTURES = Path(__file__).parent / "fixtures"
RUNS = "eece tmae scout qmix scout_gru_separate rnd_sequence vdn_plus_dict eece_units".split()  # noqa: SIM905
TRUST = ["toys", "vmas"]


def unpack(name):
    with tarfile.open(FIXTURES / "format_1" / f"{name}.tar.gz") as archive:
        archive.extractall(filter="data")


def old_run(name):
    unpack(name)
    (path,) = Path(name).rglob("checkpoint_80.pt")
    return path.parents[1], torch.load("expected.pt")


def assert_acts_as_it_did(experiment, expected):
    for group, old in expected.items():
        policy, shape = experiment.group_policies[group], old["action"].shape
        data = TensorDict({group: TensorDict({}, shape[:2])}, shape[:1]).update(old["inputs"])
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            assert policy(data.clone())[group, "action"].equal(old["action"])
            if "values" in old:
                assert_close(policy.values(data)[0], old["values"])


def assert_same_learners(trainer, old):
    """The order of the weights may differ, so each is found by its online value."""
    for learner, rows in zip(trainer.learners.values(), old["learners"], strict=True):
        new = torch.stack(learner.state[: len(rows)])
        assert new.unique(dim=1).equal(rows.unique(dim=1))


def assert_same_replay(replay, old):
    rows = {name: torch.cat(x) for name, x in replay.state_dict()["storage"]["rows"].items()}
    leaves = [rows[name] for name in rows if name.startswith("observation")]
    rows["observation"] = torch.cat([leaf.reshape(*leaf.shape[:2], -1) for leaf in leaves], -1)
    for name, field in old["storage"]["rows"].items():
        assert rows[name].view(field.shape).equal(field), name
    windows = replay.sample(8)
    assert windows["step"].diff()[windows["valid"][:, :-1]].eq(1).all()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_of_format_1_resumes_whole(name):
    folder, expected = old_run(name)
    before, saved = evaluations(folder), checkpoints.load(checkpoints.latest(folder))
    experiment = open_run(folder, {"max_n_frames": 160}, TRUST)
    assert saved["format"] == 1 and experiment.total_frames == 80
    assert_acts_as_it_did(experiment, expected)
    for group, replay in experiment.replay_buffers.items():
        assert len(replay) == 80 or "separate" in name  # Its rings have wrapped.
        if name != "qmix":
            trainer = experiment.losses[group]
            assert_same_replay(replay, saved["groups"][group]["buffer"])
            assert_same_learners(trainer, expected[group])
            assert all(learner.updates == 6 for learner in trainer.learners.values())
    experiment.run()
    assert evaluations(folder)[:2] == before and evaluations(folder)[-1]["step_count"] == 160
    assert weights(open_run(folder, trust=TRUST, read_only=True)).equal(weights(experiment))


@pytest.mark.parametrize("name", ["eece", "qmix", "scout_gru_separate", "rnd_sequence"])
def test_a_run_of_format_1_is_reported_evaluated_and_exported(name, cli):
    folder, expected = old_run(name)
    status, text = cli("report", folder)
    assert status == 0 and name.split("_")[0] in text
    status, text = cli("evaluate", folder, "--trust", "toys")
    assert status == 0 and "after 80 frames" in text
    old = expected["agents"]
    options = ["--trust", "toys", "--out", "policy", "--batch", len(old["action"])]
    assert cli("export", folder, *options)[0] == 0
    names = yaml.safe_load(Path("policy/agents.yaml").read_text())
    outputs = torch.export.load("policy/agents.pt2").module()(
        {name: old["inputs"]["agents", name] for name in names}
    )
    assert outputs["action"].equal(old["action"])


@pytest.mark.parametrize("name", ["eece", "scout_gru_separate", "rnd_sequence"])
def test_a_new_run_starts_from_one_of_format_1(name):
    folder, expected = old_run(name)
    old = open_run(folder, trust=TRUST, read_only=True)
    config = replace(old.config, restore_file=None)
    new = ExploreExperiment(
        old.task, old.algorithm_config, old.model_config, 9, config, init_from=folder
    )
    assert new.total_frames == 0
    assert_acts_as_it_did(new, expected)


def test_benchmarls_own_experiment_reloads_a_run_of_format_1():
    folder, expected = old_run("scout_stock_host")
    path = checkpoints.latest(folder)
    experiment = Experiment.reload_from_file(str(path), {"max_n_frames": 160})
    assert_acts_as_it_did(experiment, expected)
    assert_same_learners(experiment.losses["agents"], expected["agents"])
    assert_same_replay(experiment.replay_buffers["agents"], torch.load(path)["buffer_agents"])
    experiment.run()
    assert len(experiment.replay_buffers["agents"]) == 160


def test_every_class_of_format_1_has_a_stable_name_and_unpickles():
    unpack("configs")
    old = pickle.loads(Path("configs.pkl").read_bytes())
    names = {kind: name for name, kind in stable_names().items()}
    assert set(migration.CLASSES.values()) <= set(names.values())
    for path, task in old["tasks"].items():
        assert names[type(task)] == migration.CLASSES[path.removeprefix(migration.PACKAGE)]
    for name, config in old["algorithms"].items():
        config.validate()
        assert asdict(config)["name"] == name and pickle.loads(pickle.dumps(config)) == config
    found = [*old["tasks"].values(), *old["algorithms"].values(), old["model"]]
    assert {names[type(each)] for each in found} == set(migration.CLASSES.values())
    assert old["model"] == UnitsConfig.get_from_yaml()


def test_a_stored_run_without_the_later_settings_goes_on_as_it_was():
    old = train(algorithm_config("scout", **migration.LATER_SETTINGS), max_n_frames=40)
    path = old.folder_name / run_folder.RECORD
    text, removed = re.subn(r".*\b(patience|value_ceiling|final_lr)\b.*\n", "", path.read_text())
    path.write_text(text)
    opened = open_run(old.folder_name)
    assert removed == 3 and opened.algorithm_config == old.algorithm_config
    assert weights(opened).equal(weights(old))


def keys(value, path=""):
    if not isinstance(value, dict) or not value:
        return [path]
    return [key for name, item in value.items() for key in keys(item, f"{path}/{name}")]


def test_format_2_keeps_its_names():
    """Stored runs use these. A change to the learner's needs a step in ``migration``."""
    learner, outer = set(), set(stable_names())
    for algorithm, model in (("scout", "mlp"), ("eece", "gru"), ("tmae", "lstm"), ("rnd", "mlp")):
        folder = train(algorithm, model=model, max_n_frames=40).folder_name
        state, record = checkpoints.load(checkpoints.latest(folder)), run_folder.read_record(folder)
        outer |= {f"checkpoint/{key}" for key in state} | {f"record/{key}" for key in record}
        settings = record["experiment"]["algorithm_config"]
        parts = [*settings["bonuses"].values(), *filter(None, [settings["weighting"]])]
        assert (folder / run_folder.RECORD).read_text().count("benchmarl_explore.") == len(parts)
        outer |= {*keys(settings, "algorithm"), *(part["_target_"] for part in parts)}
        for key in keys(state["groups"]["agents"], "group"):
            # The keys below these repeat the networks' or are torch's.
            key = re.sub(r"(state/(target|gradient_\w+|state))/.*", r"\1", key)
            learner.add(key.replace("explorer", "exploiter"))
    Path("format_2.txt").write_text("".join(f"{name}\n" for name in sorted(learner | outer)))
    pinned = set((FIXTURES / "format_2.txt").read_text().split())
    assert not pinned - learner - outer and not learner - pinned, Path("format_2.txt").resolve()
