"""Scout's parts against values worked out by hand, and the whole on toys."""

import pytest
import torch
from benchmarl.experiment import Experiment
from support import algorithm_config, build, learn, scalars, toy, train, transitions

from benchmarl_explore import CausalWeighting, Team, UserError
from benchmarl_explore.acting import EpisodeRule
from benchmarl_explore.bonuses import FeatureNovelty
from benchmarl_explore.bonuses.models.control import ControlTest
from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.replay import FrontierSampler, Replay, Sampling, Storage

CPU = torch.device("cpu")


def team(features):
    return Team(1, 3, [f"f{index}" for index in range(features)])


def walks(seed, batches=12, scale=1.0):
    """A steered place, a switch that an action flips, a rare event, and four idle features."""
    torch.manual_seed(seed)
    state = torch.zeros(800, 7)
    for _ in range(batches):
        # The policy reacts to the noise, which must not make the noise look controlled.
        action = torch.where(state[:, 3] > 0.5, 0, torch.randint(3, (800,)))
        after = state.clone()
        after[:, 0] += action - 1
        after[:, 1] = torch.where(action == 2, 1 - state[:, 1], state[:, 1])
        after[:, 2] += torch.rand(800) < 0.001
        after[:, 3] = torch.randn(800)
        after[:, 4] += torch.randn(800)
        after[:, 5] += 0.1
        after[:, 6] = torch.rand(800) < 0.3
        yield transitions(state * scale, action[:, None], next_state=after * scale)
        state = after


@pytest.mark.parametrize(("seed", "scale"), [(0, 1.0), (1, 1e-6), (2, 1e6), (3, 0.3)])
def test_noise_drift_and_clocks_are_idle_in_any_units(seed, scale):
    test = ControlTest(team(7))
    for batch in walks(seed, scale=scale):
        test.update(batch)
    assert test.idle.tolist() == [False] * 3 + [True] * 4


def test_a_feature_that_responds_after_a_delay_is_not_idle():
    torch.manual_seed(0)
    test, action = ControlTest(team(2)), torch.randint(3, (8000, 1))
    state = torch.cat([(action - 1).roll(6, 0), torch.randn(8000, 1)], 1).cumsum(0)
    test.update(transitions(state[:-1], action[:-1], next_state=state[1:]))
    assert test.idle.tolist() == [False, True]


@pytest.mark.parametrize(("scale", "offset"), [(1.0, 0), (1e-6, 0), (1.0, 2e5)])
def test_a_screen_that_an_action_redraws_is_random_and_a_dial_that_it_sets_is_not(scale, offset):
    torch.manual_seed(0)
    bonus = FeatureNovelty(team(4))
    for _ in range(6):
        action, state = torch.randint(3, (800, 1)), torch.randn(800, 4)
        screen = torch.where(action[:, 0] == 0, torch.randn(800), state[:, 0])
        after = torch.stack([screen, action[:, 0], state[:, 2] + action[:, 0], torch.ones(800)], 1)
        state, after = state * scale + offset, after * scale + offset
        bonus.observe(transitions(state, action, next_state=after))
    assert not bonus.control.idle[0]
    assert bonus.prediction.random.tolist() == [True, False, False, False]
    assert bonus.active[:3].tolist() == [0, 1, 1]


def test_idle_features_score_nothing_and_are_not_paired():
    bonus = FeatureNovelty(team(7), paired=3)
    for batch in walks(0):
        batch = batch._replace(state=batch.state.flip(1), next_state=batch.next_state.flip(1))
        bonus.observe(batch)
    assert bonus.paired.tolist() == [4, 5, 6]
    score = bonus.score(batch)
    assert not score[:, :4].any() and score[:, 4:].gt(0).all()


def test_a_feature_scores_its_own_count_and_half_of_each_pair():
    bonus = FeatureNovelty(team(3))
    seen = torch.tensor([[0.0, 0, 0]] * 9 + [[0, 1, 0]] * 7)
    bonus.observe(transitions(seen))
    score = bonus.score(transitions(seen[:1]))
    # Singles have 16, 9 and 16 visits. The pairs 01, 02 and 12 have 9, 16 and 9.
    edge = 1 / 4 + (1 / 3 + 1 / 4) / 2
    torch.testing.assert_close(score, torch.tensor([[edge, 1 / 3 + (1 / 3 + 1 / 3) / 2, edge]]))


def test_pairs_follow_the_weights_but_not_small_changes_in_them():
    torch.manual_seed(0)
    bonus = FeatureNovelty(team(4), paired=2)
    batch = transitions(torch.randn(50, 4), next_state=torch.randn(50, 4))
    paired, visits = [], []
    for weights in ([1, 1, 1, 1], [1, 1, 1.5, 1.5], [1, 2, 1, 9]):
        bonus.focus(torch.tensor(weights).float())
        bonus.observe(batch)
        paired.append(bonus.paired.tolist())
        visits.append(int(bonus.pairs.visits.sum()))
    assert paired == [[0, 1], [0, 1], [1, 3]] and visits == [50, 100, 50]


def test_weights_on_gains_ignore_the_cause_of_a_larger_penalty():
    torch.manual_seed(0)
    state = torch.rand(4000, 3)
    reward = torch.where(state[:, 0] > 0.7, -9.0, 0) + (state[:, 1] > 0.9) * (state[:, 0] <= 0.7)
    weights = {}
    for gains_only in (False, True):
        bonus = FeatureNovelty(team(3))
        weighting = CausalWeighting(bonus, gains_only=gains_only, typical_values=True)
        weighting.observe(transitions(state, reward=reward))
        weights[gains_only] = weighting.weights
        assert bonus.importance.argmax() == weighting.weights.argmax()
    assert weights[False].argmax() == 0 and weights[True].argmax() == 1


def play(beta, chance, mask=None, steps=30):
    torch.manual_seed(0)
    rule, memory, turns = EpisodeRule(chance, 10), torch.zeros(2000, 2, 3), []
    logits = torch.tensor([0.0, 0, 0, 1e3]).expand(2000, 2, 4)
    for step in range(steps):
        legal = None if mask is None else mask(step)
        action, acts, memory = rule(logits, legal, torch.full((2000, 1), step % 10.0), memory, beta)
        turns.append((action, acts))
    return map(torch.stack, zip(*turns, strict=True))


def test_the_explorer_keeps_an_episode_to_its_end():
    action, acts = play(beta=0.3, chance=0)
    episodes = acts.view(3, 10, -1)
    assert episodes.eq(episodes[:, :1]).all() and action.eq(3).all()
    assert episodes.float().mean().item() == pytest.approx(0.3, abs=0.02)
    assert not episodes[0].equal(episodes[1])


def test_wandering_lasts_and_each_agent_wanders_alone():
    action, _ = play(beta=1, chance=0.05)
    astray = action != 3
    kept = (action[1:] == action[:-1])[astray[:-1]].float().mean().item()
    # floor(10 ** U) has a mean of 3.44, so 1 - 1 / 3.44 of the repeats go on.
    assert kept == pytest.approx(0.71, abs=0.04)
    both, one = astray.all(-1).float().mean(), astray.float().mean()
    assert both.item() == pytest.approx(one.item() ** 2, rel=0.2)


def test_wandering_stops_when_its_action_becomes_illegal():
    def mask(step):
        return torch.tensor([step % 2 == 0, step % 2 == 1, False, True]).expand(2000, 2, 4)

    action, _ = play(beta=1, chance=0.5, mask=mask)
    assert set(action[::2].unique().tolist()) == {0, 3}
    assert set(action[1::2].unique().tolist()) == {1, 3}


@pytest.mark.parametrize(
    ("returns", "shortfall"),
    [
        ([0, 0, 0, 0], 1),
        ([-7, -7, -7, -7], 1),
        ([0, 0, 0, 2], 0.75),
        ([2, 2, 2, 2], 0),
        ([-10, -2, -2, -2], 1),
    ],
)
def test_the_shortfall(returns, shortfall):
    stats, step = TrainingStats(4), torch.zeros(4, 1, dtype=torch.long)
    assert stats.shortfall == 1
    stats.update(torch.tensor(returns).float()[:, None], step, step == 0)
    assert stats.shortfall == pytest.approx(shortfall)


@pytest.mark.parametrize(
    ("exploiter", "shortfall", "unlearnt"),
    [([10] * 8, 0, 0), ([9] * 6 + [0] * 2, 0.325, 0), ([10] * 5 + [8] * 3, 0.075, 0.5)],
)
def test_only_the_exploiters_episodes_say_what_is_learnt(exploiter, shortfall, unlearnt):
    stats, step = TrainingStats(12), torch.zeros(12, 1, dtype=torch.long)
    assert stats.unlearnt == 0
    returns = torch.tensor([10.0, 0, 0, 0, *exploiter])[:, None]
    stats.update(returns, step, step == 0, explored=torch.arange(12)[:, None] < 4)
    assert (stats.shortfall, stats.unlearnt) == pytest.approx((shortfall, unlearnt))


def test_a_reward_that_comes_at_random_is_given_up_until_there_is_progress_or_a_setback():
    stats, step = TrainingStats(100, patience=60), torch.zeros(100, 1, dtype=torch.long)
    unlearnt, ending = [], [(20, 1.0)] * 6 + [(1, 9.0)]
    for paid, prize in [(30, 1.0)] * 4 + [(32, 1.0), (40, 1.0)] + [(40, 1.0)] * 4 + ending:
        stats.update(prize * (torch.arange(100) < paid)[:, None], step, step == 0)
        unlearnt.append(stats.unlearnt)
    assert unlearnt == pytest.approx(
        [1, 1, 1, 0.5, 0, 1, 1, 2 / 3, 0, 0, 1, 1, 1, 1, 2 / 3, 1 / 3, 1]
    )


def frontier_replay(steps, ring=2000, prize=0.0):
    """Episodes of 20 steps, whose rows are numbered. Row 1,513 is by far the most novel."""
    torch.manual_seed(0)
    stats, sampler = TrainingStats(1), FrontierSampler(0.5, half_life=5, candidates=4000, lead=3)
    replay = Replay(Storage([ring, 1], CPU), Sampling(4000, steps), stats, sampler)
    for number in torch.arange(1600).view(-1, 1, 40):
        step, done = number % 20, number % 20 == 19
        best = stats.update(prize * done, step, done)
        after = {"number": number + 1, "step": step + 1}
        replay.add({"number": number, "step": step}, after, done, best)
    index = replay.uniform_steps(sampler.candidates(stats))
    sampler.rank(index, -(replay.storage.fields["number"][index] - 1513).abs().float())
    return replay


def test_frontier_windows_lead_to_what_is_novel():
    windows = frontier_replay(2).sample()
    starts = windows["number"][:, 0]
    near = (starts >= 1508) & (starts <= 1515)
    assert near.float().mean() > 15 * 8 / 1600
    assert windows["valid"][:, 0].all()


def test_recurrent_agents_get_the_whole_novel_episode():
    windows = frontier_replay(None).sample(5)
    assert windows["step"][:, 0].eq(0).all()
    assert windows["number"][:, 0].eq(1500).float().mean() > 10 / 80


@pytest.mark.parametrize("steps", [2, None])
def test_the_frontier_never_leads_from_overwritten_rows(steps):
    windows = frontier_replay(steps, ring=93).sample(5)
    valid, number = windows["valid"], windows["number"]
    assert valid[:, 0].all() and (number.diff() == 1)[valid[:, :-1]].all()
    assert steps or windows["step"][:, 0].eq(0).all()


def test_the_frontier_ends_once_the_task_pays():
    replays = frontier_replay(2), frontier_replay(2, prize=1.0)
    assert [replay.sampler.current_share(replay.stats) for replay in replays] == [0.5, 0]


def test_the_explorer_goes_for_gains_until_the_exploiter_collects_them():
    trainer = train("scout").losses["agents"]
    stats, sampler = trainer.stats, trainer.learners["explorer"].sampler
    stats.largest_return = stats.best_score = 100.0
    rewards, bonus = torch.tensor([-5.0, 1.0, 100.0]), torch.full((3, 1), 2.0)
    # The bonus is worth 2 x 0.15. The gains are 10 x the square roots of 0, 0.01 and 1.
    for score, paid, share in ((0.0, [0.045, 0.895, 8.545], 0), (100.0, [0.3] * 3, 0.5)):
        stats.exploiter_scores = torch.tensor([score])
        task, mixed = (q.reward(rewards, bonus, stats)[:, 0] for q in trainer.learners.values())
        torch.testing.assert_close(task, torch.tensor([-0.5, 0.1, 10]))
        torch.testing.assert_close(mixed, torch.tensor(paid))
        assert sampler.current_share(stats) == share


def test_the_exploiters_steps_shrink_to_a_tenth_as_it_learns_the_best_episode():
    moved = []
    for score, worst in ((0.0, 0.0), (50.0, -3.0), (100.0, 0.0), (99.0, 98.0), (100.0, 100.0)):
        trainer = train("scout").losses["agents"]
        trainer.stats.largest_return = trainer.stats.best_score = 100.0
        batches = trainer.batches(trainer.replay.draw())
        trainer.stats.exploiter_scores = torch.tensor([score])
        trainer.stats.recent_scores = torch.tensor([worst, 100])
        for name, learner in trainer.learners.items():
            before = learner.state.online.clone()
            learner.learn(batches[name], trainer.stats)
            moved.append((learner.state.online - before).norm())
    steps = torch.stack(moved).view(5, 2)
    expected = torch.tensor([[1, 1], [0.55, 1], [0.1, 1], [0.55, 1], [1, 1]])
    torch.testing.assert_close(steps / steps[0], expected, atol=1e-3, rtol=0)


def test_shorter_returns_are_refused_under_memory_unless_they_are_a_stored_default():
    algorithm_config("scout", final_n_steps=2).refuse_unused(True)
    for steps, given in ((2, {"final_n_steps": 2}), (3, None)):
        with pytest.raises(UserError, match="final_n_steps"):
            algorithm_config("scout", final_n_steps=steps).refuse_unused(True, given)


def test_half_of_the_episodes_stay_the_explorers_once_success_is_reliable():
    settings = {"max_n_frames": 4000, "lr": 0.005, "evaluation_interval": 4000}
    folder = train("scout", toy("Split"), **settings).folder_name
    betas = [beta for _, beta in scalars(folder)["train_agents_beta"]]
    assert betas[0] == pytest.approx(0.8) and 0.5 <= min(betas) <= betas[-1] < 0.6


@pytest.mark.parametrize(("gamma", "final"), [(0.9, 2), (0.98, 3), (0.99, 5)])
def test_returns_shorten_once_the_task_is_learnt_as_far_as_gamma_allows(gamma, final):
    config = algorithm_config("scout", final_n_steps=2)
    trainer, step = train(config, gamma=gamma).losses["agents"], torch.zeros(4, 500).long()
    lengths = []
    for reward in (-torch.rand(4, 500), torch.ones(4, 500)):
        trainer.stats.update(reward, step, step == 0)
        lengths.append(trainer.learners["exploiter"].steps(5, trainer.stats))
    assert lengths == [5, final]


@pytest.mark.parametrize(("model", "host"), [("mlp", None), ("gru", None), ("mlp", Experiment)])
def test_the_exploiter_all_but_ignores_the_explorers_steps_once_it_succeeds(model, host):
    trainer = train("scout", toy("Match"), model, host=host).losses["agents"]
    windows = trainer.replay.draw(8)
    for score, weight in ((0.0, 1), (0.5, 0.51), (1.0, 0.02)):
        trainer.stats.exploiter_scores = torch.tensor([score])
        batch = trainer.batches(windows)["exploiter"]
        explored = windows.rows["explored"][:, : batch.valid.shape[1]][batch.valid]
        assert 0.5 < explored.float().mean() < 1
        torch.testing.assert_close(batch.weight[batch.valid], torch.where(explored, weight, 1.0))


def test_a_search_for_novelty_stays_out_of_the_exploiters_loss_despite_a_shortfall():
    trainer = train("scout", toy("Match")).losses["agents"]
    trainer.stats.exploiter_scores = torch.tensor([1.0, 1, 1, 0])
    assert trainer.stats.shortfall == 0.25
    assert trainer.learners["exploiter"].explored_weight(trainer.stats) == pytest.approx(0.02)


def test_it_passes_by_a_decoy_that_ends_the_episode():
    assert learn("scout", toy("Lock", 30, length=8, decoy=0.1), frames=12_000) == 1


def test_units_do_not_matter():
    task = toy("Match", scale=1e-5, offset=1e-3, prize=1e-4)
    assert learn("scout", task) == pytest.approx(1e-4)


def test_it_opens_a_noisy_lock_that_the_plain_learner_never_does():
    task = toy("Lock", 30, length=10, noise=20)
    assert learn("scout", task, frames=16_000) == 1
    assert learn("qmix_plus", task, frames=16_000) == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wander": {"chance": 2.0, "longest": 5}}, "algorithm.wander.chance"),
        ({"target_speed": 0}, "target_speed"),
        ({"final_lr": 0}, "final_lr"),
    ],
)
def test_bad_settings_are_named(changes, message):
    with pytest.raises(UserError, match=message):
        build(algorithm_config("scout", **changes))
