"""Default settings give no silently wrong result: costs, odd units, and settings without effect."""

import pytest
import torch
from benchmarl.environments import task_config_registry
from support import algorithm_config, build, learn, scalars, toy, train, transitions
from test_cli import TINY, composed

from benchmarl_explore import Team, open_run
from benchmarl_explore.bonuses import FeatureNovelty, SubspaceCount
from benchmarl_explore.commands import jobs
from benchmarl_explore.data.normalizers import Standardizer


def logged(experiment, name):
    return [value for _, value in scalars(experiment.folder_name)[f"train_agents_{name}"]]


@pytest.mark.parametrize("cost", ["toll", "pit", "noise"])
@pytest.mark.parametrize(
    ("algorithm", "name", "start"),
    [("scout", "beta", 0.8), ("tmae", "bonus_scale", 1.0), ("rnd", "bonus_scale", 0.3)],
)
def test_a_cost_does_not_switch_exploration_off(algorithm, name, start, cost):
    experiment = train(algorithm, toy("Costs", 4, kind=cost), max_n_frames=200, evaluation=False)
    by_frames = [0.015 + (start - 0.015) * left for left in (0.8, 0.6, 0.4, 0.2, 0)]
    assert logged(experiment, name) == pytest.approx([start] * 5 if name == "beta" else by_frames)


def test_a_cue_far_from_zero_is_learnt():
    assert learn("qmix_plus", toy("Match", offset=2e6), frames=1600) == 1


@pytest.mark.parametrize("kind", [SubspaceCount, FeatureNovelty])
def test_a_switch_far_from_zero_is_counted_as_one_near_it(kind):
    action, scores = torch.randint(3, (8001, 1)), []
    for offset in (0, 2e6):
        bonus, states = kind(Team(1, 3, ["switch"])), (action == 0) + torch.tensor(float(offset))
        batch = transitions(states[:-1], action[1:], next_state=states[1:])
        bonus.observe(batch)
        scores.append(bonus.score(batch))
    assert scores[0].equal(scores[1]) and len(scores[0].unique()) == 2


@pytest.mark.parametrize(
    ("dtype", "offset"), [("float64", 2e6), ("int64", 2e6), ("uint8", 200), ("bool", 0)]
)
def test_observations_of_any_dtype_reach_the_agents_the_mixer_and_the_counts(dtype, offset):
    config = {"factory": "toys:Typed", "kwargs": {"dtype": dtype, "offset": offset}, "max_steps": 5}
    experiment = train("tmae", task_config_registry["custom/torchrl"].get_task(config))
    trainer = experiment.losses["agents"]
    windows, (term,) = trainer.replay.draw(4), trainer.intrinsic.terms
    batch, cue = trainer.batches(windows)["exploiter"], windows.rows["observation"][:, :1, 0, 0]
    assert cue.dtype == getattr(torch, dtype)
    for standardised in (batch.inputs[0][..., 0, 0], batch.state[..., 0]):
        assert (standardised > 0).equal(cue > cue.min()) and standardised.std() > 0.8
    assert len(term.bonus.counts.seen(0)) == 2


def test_agents_see_a_float64_cue_that_float32_would_erase():
    standardizer, cue = Standardizer(1), 1e12 + torch.tensor([[0.0], [1]], dtype=torch.float64)
    standardizer.update(cue)
    assert standardizer(cue).tolist() == [[-1], [1]]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("tmae algorithm.explorer.beta=0.3", "algorithm.explorer.beta=0.3 would have no effect"),
        ("tmae algorithm.explorer.beta=0.1", "it needs a bonus and algorithm.dual_policy=true"),
        ("tmae algorithm.explorer={beta:0.1}", "algorithm.explorer.beta=0.1 would have no effect"),
        ("eece_no_dp algorithm.explorer.beta=0.3", "algorithm.dual_policy=true"),
        ("qmix_plus algorithm.td_lambda=0.6", "a recurrent model"),
        ("vdn_plus ++algorithm.hypernet_dim=64", "algorithm.mixer=qmix"),
        ("tmae algorithm.weighting.counterfactual=maybe", "must be true or false"),
        ("tmae +algorithm.weighting.flor=0.2", "Nearest: algorithm.weighting.floor"),
        ("tmae algorithm.bonuses.counts.bins=3.5", "counts.bins=3.5 is not valid"),
        ("scout +algorithm.bonuses.novelty.pared=3", "Nearest: algorithm.bonuses.novelty.paired"),
        ("scout algorithm.sampler=frontiers", "Nearest: frontier"),
        ("scout algorithm.frontier.candidates=0", "algorithm.frontier.candidates=0"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(overrides, message, cli):
    status, text = cli("run", *f"algorithm={overrides}".split(), "task=grid/pass", *TINY)
    assert status == 1 and message in text


def test_no_means_false_in_a_part():
    cfg = composed("algorithm=tmae", "task=grid/pass", "algorithm.weighting.counterfactual=no")
    experiment = build(jobs.arguments(cfg, "grid/pass")["algorithm_config"])
    assert experiment.losses["agents"].intrinsic.terms[0].scorer.counterfactual is False


@pytest.mark.parametrize(
    ("task", "best_return"), [("grf/academy_corner", 100), ("smac_sparse/3m", 20)]
)
def test_eece_without_an_explorer_adds_half_the_bonus_as_in_the_paper(task, best_return):
    cfg = composed("algorithm=eece_no_dp", f"task={task}")
    for size in (cfg.algorithm.shaping.scale, cfg.algorithm.shaping.final_scale):
        assert size * best_return * (1 - cfg.experiment.gamma) == pytest.approx(0.5)


def test_scout_without_an_explorer_goes_on_once_the_task_pays():
    config = algorithm_config("scout", dual_policy=False, final_n_steps=2)
    experiment = train(config, toy("Match"), max_n_frames=800, gamma=0.9)
    assert logged(experiment, "n_steps")[-1] < 5 and logged(experiment, "bonus_scale")[-1] < 0.07


def test_the_explorers_returns_can_be_longer_than_the_exploiters():
    config = algorithm_config("scout")
    config.explorer.n_steps = 8
    trainer = train(config, toy("Forever", 20), max_n_frames=80, gamma=0.99).losses["agents"]
    batches = trainer.batches(trainer.replay.draw(4))
    assert batches["explorer"].discount.min() == pytest.approx(0.95**8)
    assert batches["exploiter"].discount.min() == pytest.approx(0.99**5)


def test_a_run_resumed_without_its_replay_remembers_its_best_return():
    first = train("scout", toy("Match", prize=7.0), exclude_buffer_from_checkpoint=True)
    resumed = open_run(first.folder_name, {"max_n_frames": 160}, trust=["toys"])
    beta, stats = float(first.group_policies["agents"].beta), resumed.losses["agents"].stats
    assert not len(resumed.replay_buffers["agents"])
    assert stats.best_score == stats.reward_unit == 7
    assert float(resumed.group_policies["agents"].beta) == beta < 0.79
    resumed.close()
