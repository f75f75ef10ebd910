"""``bonus=`` and ``with_bonus`` on stock algorithms, on ours, and in ensembles."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from benchmarl.algorithms import EnsembleAlgorithmConfig, Mappo, MappoConfig
from benchmarl.benchmark import Benchmark
from benchmarl.experiment import Experiment
from benchmarl.experiment.callback import Callback
from benchmarl.hydra_config import load_algorithm_config_from_hydra
from hydra import compose, initialize_config_module
from support import (
    algorithm_config,
    build,
    evaluations,
    experiment_config,
    model_config,
    results_file,
    scalars,
    task_of,
    toy,
    train,
    weights,
)

from benchmarl_explore import Bonus, UserError, open_run, run_folder, with_bonus
from benchmarl_explore.algorithms.wrapper import BonusHooks

CONTINUOUS = "grid/rooms_continuous"
QUICK = {
    "tmae": {"weighting": {"model_steps": 2, "states": 8}},
    "eece": {"ensemble": {"hidden": [8]}},
}
QUICK["counts"] = QUICK["tmae"]


def wrapped(algorithm, bonus, **changes):
    if isinstance(bonus, type):
        part = {"_target_": f"{__name__}.{bonus.__name__}"}
        return with_bonus(algorithm_config(algorithm), part, **changes)
    return with_bonus(algorithm_config(algorithm), bonus, **QUICK.get(bonus, {}) | changes)


def rewards_of(experiment):
    hooks = (callback for callback in experiment.callbacks if isinstance(callback, BonusHooks))
    return {group: part for hook in hooks for group, part in hook.rewards.items()}


def logged_name(experiment):
    (task,) = next(
        iter(json.loads(results_file(experiment.folder_name).read_text()).values())
    ).values()
    return next(iter(task))


class Actions(Bonus):
    """Pays each agent its action's number."""

    reads = ("action",)

    def score(self, batch):
        return batch.action.float().unsqueeze(-1)


class Clock(Bonus):
    """Every cached score is the number of batches seen when it was computed."""

    cached, batches = True, 0

    def observe(self, batch):
        self.batches += 1

    def score(self, batch):
        return torch.full((batch.size, 1), float(self.batches))


class ReadsValues(Actions):
    reads = ("values",)


class Samples(Callback):
    def on_train_step(self, batch, group):
        self.batch = batch.clone()


@pytest.mark.parametrize(
    ("algorithm", "bonus", "task", "model", "host"),
    [
        ("mappo", "tmae", "grid/pass", "mlp", None),
        ("ippo", "e3b", CONTINUOUS, "gru", Experiment),
        ("masac", "eece", CONTINUOUS, "mlp", None),
        ("isac", "noveld", "grid/pass", "mlp", None),
        ("maddpg", "icm", "vmas/balance", "mlp", None),
        ("iddpg", "tmae", CONTINUOUS, "mlp", None),
        ("iql", "counts", "grid/pass", "mlp", None),
        ("qmix", "eece", "grid/pass", "gru", None),
        ("vdn", "rnd", "grid/pass", "mlp", Experiment),
    ],
)
def test_a_bonus_changes_what_is_learnt_and_a_weight_of_zero_does_not(
    algorithm, bonus, task, model, host
):
    configs = algorithm, wrapped(algorithm, bonus, weight=0), wrapped(algorithm, bonus)
    stock, zero, full = (
        train(config, task, model, host=host, max_n_frames=80) for config in configs
    )
    assert weights(zero).equal(weights(stock))
    assert weights(full).isfinite().all()
    assert not weights(full).equal(weights(stock))
    assert type(full.algorithm) is type(stock.algorithm)
    assert logged_name(full) == f"{algorithm}+{bonus}"
    assert len(scalars(full.folder_name)["train_agents_bonus_scale"]) == 2


@pytest.mark.parametrize("algorithm", ["mappo", "iql", "vdn"])
def test_the_learner_gets_the_bonus_in_units_of_the_return_and_the_logs_do_not(algorithm):
    samples = Samples()
    config = wrapped(algorithm, Actions, shaping={"schedule": "rewarded_episodes", "half_life": 10})
    run = train(config, toy("Forever"), callbacks=[samples])
    ((group, part),) = rewards_of(run).items()
    standardised = part.intrinsic.terms[0].moments(samples.batch[group, "action"].float())
    size = 0.015 + 0.985 * 0.5 ** (12 / 10)  # Twelve episodes have paid 10 each.
    expected = 1 + size * 10 * (1 - run.config.gamma) * standardised
    after = samples.batch["next"]
    torch.testing.assert_close(after[group, "reward"].squeeze(-1), expected)
    if algorithm == "vdn":
        torch.testing.assert_close(after["reward"].squeeze(-1), expected.mean(-1))
    if not run.on_policy:
        assert (run.replay_buffers[group].storage[:]["next", group, "reward"] == 1).all()
    assert {value for step in evaluations(run.folder_name) for value in step["return"]} == {10}
    logged = scalars(run.folder_name)["collection_reward_episode_reward_mean"]
    assert {value for _, value in logged} == {10}


def test_advantages_are_computed_from_the_bonus():
    stock = algorithm_config("mappo", lmbda=0.0)
    configs = (
        stock,
        with_bonus(stock, {"_target_": f"{__name__}.Actions"}, shaping={"final_scale": 1}),
    )
    runs = [train(config, toy("Forever"), max_n_frames=40) for config in configs]
    (group,) = runs[0].group_map
    plain, shaped = (run.replay_buffers[group].storage[:] for run in runs)
    bonus = shaped["next", group, "reward"] - 1
    assert bonus.abs().min() > 0.01
    torch.testing.assert_close(shaped[group, "advantage"] - plain[group, "advantage"], bonus)


def test_cached_scores_are_renewed_in_rotation_and_steps_are_counted_across_batches():
    run = train(wrapped("iql", Clock), toy("Forever", max_steps=7))
    (buffer,) = run.replay_buffers.values()
    stored = buffer.storage[:]["bonus"]
    assert stored["step"].view(3, 4, 10)[:, 0].flatten().tolist() == [t % 7 for t in range(30)]
    config = with_bonus(algorithm_config("iql"), run.algorithm_config.bonus, rescore_ratio=3)
    (buffer,) = train(config, toy("Forever")).replay_buffers.values()
    assert stored["scores", "clock"].unique().tolist() == [1, 2, 3]
    assert buffer.storage[:]["bonus", "scores", "clock"].unique().tolist() == [3]


@pytest.mark.parametrize(
    ("algorithm", "bonus"),
    [
        ("mappo", "e3b"),
        ("ippo", "tmae"),
        ("masac", "eece"),
        ("iql", "noveld"),
        ("qmix_plus", "e3b"),
    ],
)
def test_a_resumed_run_is_exact(algorithm, bonus):
    whole = train(wrapped(algorithm, bonus), checkpoint_interval=80, keep_checkpoints_num=None)
    folder = whole.folder_name
    logs = {name: rows for name, rows in scalars(folder).items() if "bonus" in name}
    (folder / "checkpoints" / "checkpoint_120.pt").unlink()
    resumed = open_run(folder)
    assert resumed.total_frames == 80
    resumed.run()
    assert weights(resumed).equal(weights(whole))
    assert logs.items() <= scalars(folder).items()


def test_the_stock_experiment_reloads_the_bonus():
    run = train(wrapped("iql", "rnd"), host=Experiment)
    again = Experiment.reload_from_file(str(run.folder_name / "checkpoints" / "checkpoint_120.pt"))
    before, after = (rewards_of(some)["agents"].intrinsic for some in (run, again))
    assert all(map(torch.equal, before.parameters(), after.parameters()))
    assert again.algorithm_name == "iql+rnd"


class Theirs(Mappo):
    pass


@dataclass
class TheirConfig(MappoConfig):
    @staticmethod
    def associated_class():
        return Theirs


def test_a_benchmark_runs_a_third_party_s_algorithm_with_and_without_a_bonus():
    theirs = TheirConfig(**vars(algorithm_config("mappo")))
    configs, settings = [with_bonus(theirs, "icm"), theirs], experiment_config(max_n_frames=40)
    names = []
    for run in Benchmark(
        configs, model_config(), [task_of("grid/pass")], {0}, settings
    ).get_experiments():
        run.run()
        names.append((logged_name(run), list(rewards_of(run))))
    assert names == [("theirs+icm", ["agents"]), ("theirs", [])]


@pytest.mark.parametrize("host", [None, Experiment])
@pytest.mark.parametrize("members", ["tmae iql+rnd", "scout vdn_plus", "eece eece"])
def test_ensembles_train_each_group_with_its_member(members, host):
    names = members.split()
    made = {
        name: wrapped(*name.split("+")) if "+" in name else algorithm_config(name) for name in names
    }
    config = EnsembleAlgorithmConfig({"adversary": made[names[0]], "agent": made[names[1]]})
    run = build(config, "vmas/simple_tag", host=host, max_n_frames=80)
    before = {g: [p.clone() for p in run.group_policies[g].parameters()] for g in run.group_map}
    run.run()
    for group, old in before.items():
        assert not all(map(torch.equal, old, run.group_policies[group].parameters()))
    logs = scalars(run.folder_name)
    assert any(name.startswith("train_adversary_bonus") for name in logs)
    assert any(name.startswith("train_agent_bonus") for name in logs) == (names[1] != "vdn_plus")
    assert logged_name(run) == "_".join(["ensemble", *names])
    if host is None:
        assert weights(open_run(run.folder_name, read_only=True)).equal(weights(run))


@pytest.mark.parametrize(
    ("algorithm", "bonus", "task", "terms"),
    [
        ("vdn_plus", "eece", CONTINUOUS, "information_gain cooperation"),
        ("scout", "icm", CONTINUOUS, "novelty icm"),
        ("eece", "noveld", "grid/pass", "information_gain cooperation noveld"),
        ("tmae", "counts", "grid/pass", "counts counts_added"),
    ],
)
def test_our_learners_keep_their_bonuses_and_gain_one(algorithm, bonus, task, terms):
    run = train(wrapped(algorithm, bonus, weight=0.5), task, max_n_frames=80)
    intrinsic = run.losses["agents"].intrinsic
    assert [term.name for term in intrinsic.terms] == terms.split()
    assert 0 < intrinsic.weights[terms.split()[-1]] <= 0.5
    assert logged_name(run) == f"{algorithm}+{bonus}"


@pytest.mark.parametrize(
    ("algorithm", "bonus", "changes", "message"),
    [
        ("mappo", "rdn", {}, "Unknown bonus 'rdn'. Nearest: rnd"),
        ("mappo", "rnd", {"hiden": 3}, "Nearest: bonus.hidden"),
        ("mappo", "rnd", {"weight": -1}, "bonus.weight=-1"),
        ("mappo", "rnd", {"shaping": {"scal": 1}}, "bonus.shaping.scal"),
        ("mappo", "eece", {"kapa": 1}, "bonus.kapa"),
        ("mappo", "custom", {}, "bonus._target_"),
        ("mappo", ReadsValues, {}, "needs one of this package's algorithms"),
        ("scout", "rnd", {"shaping": {"scale": 2}}, "set algorithm.shaping"),
    ],
)
def test_bad_settings_are_named(algorithm, bonus, changes, message):
    with pytest.raises(UserError, match=message):
        build(wrapped(algorithm, bonus, **changes))


def test_the_command_line_sweeps_resumes_exports_and_reports(cli):
    tiny = [
        *("task=grid/pass", "task.max_steps=7", "experiment.max_n_frames=40"),
        "experiment.on_policy_n_envs_per_worker=4",
        "experiment.on_policy_n_minibatch_iters=1",
    ]
    status, said = cli(
        "run", "-m", "algorithm=mappo", "bonus=none,rnd", *tiny, "hydra.sweep.dir=study"
    )
    assert status == 0, said
    mine = f"bonus._target_={__name__}.Actions"
    status, said = cli(
        "run", "algorithm=mappo", "bonus=custom", mine, *tiny, "hydra.run.dir=study/2"
    )
    assert status == 0, said
    runs = {run_folder.read_record(f)["algorithm"]: f for f in run_folder.find_runs(Path("study"))}
    assert set(runs) == {"mappo", "mappo+rnd", "mappo+actions"}
    assert "--trust" in cli("evaluate", runs["mappo+actions"])[1]
    assert cli("resume", runs["mappo+rnd"], "experiment.max_n_frames=80")[0] == 0
    assert cli("export", runs["mappo+rnd"])[0] == 0
    assert "mappo+rnd" in cli("report", "study")[1]
    assert "Nearest: rnd" in cli("run", "algorithm=mappo", "bonus=rdn", *tiny)[1]


@pytest.mark.parametrize("algorithm", ["with_bonus/mappo", "qmix_plus"])
def test_benchmarl_s_own_command_composes_a_bonus(algorithm):
    given = [f"algorithm={algorithm}", "task=grid/pass", "+bonus=icm", "algorithm.bonus.weight=2"]
    with initialize_config_module("benchmarl.conf", version_base=None):
        config = load_algorithm_config_from_hydra(compose("config", given).algorithm)
    assert config == wrapped(algorithm.split("/")[-1], "icm", weight=2)


@pytest.mark.parametrize(
    "given", [["task=vmas/balance", "algorithm.continuous_actions=true"], [f"task={CONTINUOUS}"]]
)
def test_our_learners_take_continuous_actions_from_the_command_line(cli, given):
    tiny = ["max_n_frames=40", "off_policy_n_envs_per_worker=4", "evaluation_episodes=2"]
    tiny = ["task.max_steps=7", *(f"experiment.{setting}" for setting in tiny)]
    status, said = cli("run", "algorithm=scout", "algorithm.action_bins=5", *given, *tiny)
    assert status == 0, said
    (episode, _) = open_run("outputs", read_only=True).evaluate()
    assert set(episode["agents", "action"].unique().tolist()) <= {-1, -0.5, 0, 0.5, 1}
    assert episode["agents", "action"].is_floating_point()


def test_under_costs_alone_the_bonus_holds_for_three_quarters_of_the_run_and_then_goes():
    config = with_bonus(algorithm_config("ippo"), "rnd")
    folder = train(
        config, toy("Costs", kind="toll"), max_n_frames=320, evaluation=False
    ).folder_name
    sizes = [size for _, size in scalars(folder)["train_agents_bonus_scale"]]
    assert sizes == pytest.approx([1] * 6 + [0.5075, 0.015])
