"""The guarantees of ExploreExperiment, other than resuming."""

import gc
import json
import os
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
import torch
import yaml
from benchmarl.experiment import Callback
from benchmarl.models import SequenceModelConfig
from PIL import Image
from support import (
    algorithm_config,
    build,
    evaluations,
    model_config,
    results_file,
    scalars,
    task_of,
    toy,
    train,
    weights,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarl_explore import UserError, open_run, run_folder
from benchmarl_explore.experiment import checkpoints
from benchmarl_explore.experiment.export import export_policies
from benchmarl_explore.experiment.loop import iterate
from benchmarl_explore.experiment.progress import describe


@pytest.mark.parametrize("algorithm", ["eece", "qmix"])
def test_evaluation_settings_do_not_change_training(algorithm):
    variants = [
        {"evaluation": False},
        {
            "evaluation_interval": 40,
            "evaluation_episodes": 5,
            "evaluation_deterministic_actions": False,
        },
        {"evaluation_static": True},
    ]
    first, *others = (weights(train(algorithm, "vmas/navigation", **own)) for own in variants)
    assert all(first.equal(other) for other in others)


@pytest.mark.parametrize(
    ("algorithm", "model"), [("tmae", "gru"), ("qmix", "mlp"), ("qmix", "gru"), ("mappo", "mlp")]
)
def test_sizes_need_not_divide(algorithm, model):
    sizes = {"n_envs_per_worker": 7, "collected_frames_per_batch": 100}
    settings = {
        f"{kind}_policy_{name}": size for kind in ("on", "off") for name, size in sizes.items()
    }
    folder = train(
        algorithm,
        model=model,
        max_n_frames=455,
        evaluation_interval=200,
        checkpoint_interval=300,
        **settings,
    ).folder_name
    assert [step["step_count"] for step in evaluations(folder)] == [105, 210, 420, 455]
    assert [path.name for path in checkpoints.listing(folder)] == [
        "checkpoint_315.pt",
        "checkpoint_455.pt",
    ]


@pytest.mark.parametrize("algorithm", ["eece", "qmix"])
@pytest.mark.parametrize("where", ["reward", "observation"])
def test_a_bad_number_stops_the_run_and_keeps_the_last_checkpoint(algorithm, where):
    experiment = build(
        algorithm, toy("Poisoned", where=where), checkpoint_interval=40, evaluation=False
    )
    with pytest.raises(UserError, match=f"agents.{where}' is NaN or infinite by frame 80"):
        experiment.run()
    assert weights(open_run(experiment.folder_name, trust=["toys"])).isfinite().all()
    assert checkpoints.latest(experiment.folder_name).name == "checkpoint_40.pt"
    assert "diverged" not in run_folder.read_summary(experiment.folder_name)


@pytest.mark.parametrize("algorithm", ["qmix_plus", "vdn"])
def test_a_loss_that_overflows_stops_the_run(algorithm):
    experiment = build(algorithm, lr=1e30)
    with pytest.raises(UserError, match="'loss' is NaN or infinite"):
        experiment.run()
    summary = run_folder.read_summary(experiment.folder_name)
    assert summary["diverged"] and not summary["finished"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": 1.5}, "experiment.gamma=1.5 .* between 0 and 1"),
        ({"lr": float("nan")}, "experiment.lr=nan"),
        ({"off_policy_memory_size": 10}, "off_policy_memory_size=10 .* at least a batch"),
        ({"off_policy_memory_size": 10**12}, "needs .* GB .*buffer_device=disk"),
        ({"max_n_frames": None}, "experiment.max_n_frames"),
        ({"train_device": "cuda:99"}, "experiment.train_device"),
        ({"loggers": ["cvs"]}, "experiment.loggers=cvs"),
        ({"seed": -1}, "seed=-1"),
        ({"algorithm": "qmix", "task": "grid/rooms_continuous"}, "only continuous actions"),
        ({"algorithm": "maddpg"}, "only discrete actions"),
        ({"algorithm": algorithm_config("eece", alpha_min=2.0)}, "algorithm.alpha_min=2.0"),
        (
            {"algorithm": algorithm_config("rnd", bonuses={"x": {"_target_": "no.Such"}})},
            "bonuses.x",
        ),
        ({"model": model_config(width=-1)}, "Cannot build qmix_plus with the mlp model"),
        ({"init_from": "nowhere"}, "nowhere is not a folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(settings, message):
    with pytest.raises(UserError, match=message) as refusal:
        build(**settings)
    assert "\n" not in str(refusal.value) and not os.listdir()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rware", None)
    with pytest.raises(UserError, match=re.escape("pip install 'rware")):
        build(task="rware/tiny_2ag")


def test_results_hold_the_variants_name_and_no_best_episode():
    folder = train("eece_no_dw", toy("Match"), evaluation_episodes=40).folder_name
    run = json.loads(results_file(folder).read_text())["custom"]["match"]["eece_no_dw"]["seed_0"]
    assert max(run["step_1"]["return"]) == 1
    assert run["absolute_metrics"]["success"] == pytest.approx([sum(run["step_3"]["success"]) / 40])


def test_success_counts_match_the_collected_batches():
    seen = []

    class Watch(Callback):
        def on_batch_collected(self, batch):
            seen.append(batch["next", "agents", "reward"][..., 0, 0] > 0)

    logs = scalars(train("qmix", toy("Corridor", length=2), callbacks=[Watch()]).folder_name)
    won = torch.cat(seen, 1)
    assert logs["exploration_successful_episodes"][-1][1] == won.sum() > 0
    assert logs["exploration_first_success_frame"][-1][1] == 4 * (won.any(0).nonzero()[0] + 1)
    assert {"train_agents_epsilon", "eval_success_rate", "exploration_coverage"} < set(logs)


def test_the_progress_text_has_no_nan_and_keeps_opponents_apart():
    experiment = train(task=toy("Forever", max_steps=500))
    assert describe(experiment.logger.latest, ["agents"], "collection") == ""
    latest = {f"eval/{g}/reward/episode_reward_mean": r for g, r in (("cat", 10), ("mouse", -10))}
    assert describe(latest, ["cat", "mouse"], "eval") == "cat return 10, mouse return -10"


def test_tensorboard_and_videos():
    folder = train("tmae", loggers=["csv", "tensorboard"], render=True).folder_name
    events = min(folder.rglob("events.out.*"), key=lambda path: len(path.parts))
    assert len(EventAccumulator(str(events)).Reload().Scalars("eval_success_rate")) == 3
    assert Image.open(next(folder.rglob("*.gif"))).size == (360, 360)


def test_wandb_offline(monkeypatch):
    pytest.importorskip("wandb")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    folder = train("tmae", loggers=["wandb"], wandb_extra_kwargs={"offline": True}).folder_name
    (log,) = folder.rglob("*.wandb")
    assert b"causal_weight/door" in log.read_bytes()


def test_other_stock_models_work_or_are_refused():
    model = SequenceModelConfig([model_config(), model_config(width=5)], [4])
    experiment = train("eece", model=model, share_policy_params=False)
    assert weights(open_run(experiment.folder_name, read_only=True)).equal(weights(experiment))
    mixed = train(model=SequenceModelConfig([model_config(), model_config("gru")], [4]))
    assert mixed.group_policies["agents"].agents.hidden_size == 16
    with pytest.raises(UserError, match="one recurrent layer"):
        build(model=SequenceModelConfig([model_config("gru"), model_config("gru")], [4]))


def test_a_run_can_start_from_anothers_policy():
    source = train("tmae")
    copy = build("eece", seed=5, init_from=source.folder_name)
    first, second = (e.losses["agents"] for e in (source, copy))
    torch.testing.assert_close(
        first.standardizers.state_dict(), second.standardizers.state_dict(), atol=0, rtol=0
    )
    learnt, state = first.learners["exploiter"].state.online, second.learners["exploiter"].state
    assert state.online.equal(learnt) and state.target.equal(learnt)
    assert copy.total_frames == second.learners["exploiter"].updates == 0
    with pytest.raises(UserError, match="same observations, actions and model"):
        build("eece", model="gru", init_from=source.folder_name)


def test_a_run_with_another_mixer_or_team_starts_from_the_agents_and_says_what_it_left():
    source = train("vdn_plus", task_of("vmas/dropout", n_agents=2))
    learnt = source.group_policies["agents"].agents.state_dict()
    with pytest.warns(UserWarning, match="afresh in the mixer.$"):
        mixed = build(task=source.task, init_from=source.folder_name)
    copied = mixed.group_policies["agents"].agents.state_dict()
    torch.testing.assert_close(copied, learnt, atol=0, rtol=0)
    with pytest.warns(UserWarning, match="new agents' ids, the standardisation of the state"):
        larger = build(
            "vdn_plus", task_of("vmas/dropout", n_agents=3), init_from=source.folder_name
        )
    data = larger.test_env.reset()
    data["agents", "memory"][..., 1] = 2  # A last action, whose weights come after the ids'.
    pair = data.exclude("agents").set("agents", data["agents"][:, :2])
    torch.testing.assert_close(
        larger.group_policies["agents"].values(data)[0][:, :2],
        source.group_policies["agents"].values(pair)[0],
    )


PLAY = """
import sys, torch
policy, steps = torch.export.load(sys.argv[1]).module(), torch.load(sys.argv[2])
inputs = steps[0][0]
for recorded, action in steps:
    carried = {k: v for k, v in inputs.items() if "memory" in k or "hidden" in k}
    outputs = policy(recorded | carried)
    assert torch.allclose(outputs["action"], action, atol=1e-5)
    inputs = outputs
assert not {"tensordict", "torchrl", "benchmarl", "benchmarl_explore"} & set(sys.modules)
"""


@pytest.mark.parametrize(
    ("algorithm", "task", "model"),
    [
        ("eece", toy("Ragged"), "gru"),
        ("tmae", "vmas/navigation", "mlp"),
        ("qmix", toy("Ragged"), "mlp"),
        ("vdn", "grid/pass", "gru"),
        ("mappo", "vmas/navigation", "mlp"),
    ],
)
def test_an_exported_policy_acts_the_same_with_torch_alone(algorithm, task, model, tmp_path):
    folder = train(algorithm, task, model, evaluation_episodes=5).folder_name
    experiment = open_run(folder, trust=["toys"], read_only=True)
    (path,) = export_policies(experiment, tmp_path / "out", 5)
    names = yaml.safe_load(path.with_suffix(".yaml").read_text())

    def read(step, name):
        return next(
            v
            for v in (step.get(k, None) for k in (("agents", name), ("agents", "_" + name), name))
            if v is not None
        )

    steps = torch.stack(experiment.evaluate()).unbind(1)
    torch.save(
        [({name: read(s, name) for name in names}, s["agents", "action"]) for s in steps],
        "steps.pt",
    )
    subprocess.run([sys.executable, "-c", PLAY, path, "steps.pt"], check=True)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung").resolve(),)


def test_opening_a_run_executes_none_of_its_code(tmp_path, monkeypatch):
    folder = train("tmae").folder_name
    assert not list(folder.rglob("*.pkl"))
    Path("stranger.py").write_text("open('sprung', 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    path = folder / run_folder.RECORD
    original = path.read_text()
    for old, new in [
        ("benchmarl_explore.bonuses.SubspaceCount", "stranger.Bonus"),
        ("benchmarl_explore.bonuses.SubspaceCount", "benchmarl_explore.run_folder.Path"),
        ("torch.nn.modules.activation.ReLU", "stranger.Layer"),
        ("task/grid", "stranger.Task"),
        ("benchmarl.experiment.experiment.ExperimentConfig", "stranger.Config"),
        ("max_steps: 7", "factory: stranger:make"),
        ("seed: 0", "seed: !!python/object/apply:os.mkdir [sprung]"),
    ]:
        assert old in original
        path.write_text(original.replace(old, new))
        with pytest.raises(UserError, match=r"--trust|not a run record"):
            open_run(folder)
    path.write_text(original)
    torch.save({"format": 1, "policy": Trap()}, checkpoints.latest(folder))
    with pytest.raises(UserError, match="holds code"):
        open_run(folder)
    assert not Path("sprung").exists()


def test_the_record_names_its_format_and_versions():
    folder = train().folder_name
    record = run_folder.read_record(folder)
    assert (
        record["format"] == 2 and record["versions"][0]["torch"] == torch.__version__.split("+")[0]
    )
    run_folder.write_yaml(folder / run_folder.RECORD, record | {"format": 3})
    with pytest.raises(UserError, match="needs a newer"):
        open_run(folder)


def test_python_memory_does_not_grow_with_the_run():
    experiment = build("tmae", toy("Corridor"), max_n_frames=4000, evaluation=False)
    sizes = []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(30):
            iterate(experiment)
        experiment.logger.flush()
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 50_000
