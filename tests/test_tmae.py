from itertools import product
from unittest.mock import patch

import pytest
import torch
from support import algorithm_config, learn, scalars, toy, train, transitions
from tensordict import TensorDict
from torch.distributions import Categorical, kl_divergence
from torch.testing import assert_close
from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer

from benchmarl_explore import UserError
from benchmarl_explore.bonuses import CausalWeighting, InformationGain, SubspaceCount, Team
from benchmarl_explore.bonuses.counts import decompose
from benchmarl_explore.bonuses.intrinsic import IntrinsicReward
from benchmarl_explore.bonuses.rnd import RandomDistillation
from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.schedules import Discoveries, RewardedEpisodes, Scheduled

TEAM = Team(1, 3, ["cause", "cue", "noise", "constant"])


def confounded(rows=8000):
    """The reward needs a high `cause` and action 1, which the policy takes when `cue` is high."""
    state = torch.cat([torch.rand(rows, 3), torch.ones(rows, 1)], 1)
    follows = torch.rand(rows) < 0.8
    action = torch.where(follows, (state[:, 1] > 0.7).long(), torch.randint(3, (rows,)))
    return transitions(state, action[:, None], ((state[:, 0] > 0.8) & (action == 1)).float())


def weighting(**settings):
    return CausalWeighting(SubspaceCount(TEAM, "features"), **settings)


@pytest.mark.parametrize("seed", range(3))
def test_weights_pick_the_cause_and_not_what_correlates_through_the_policy(seed):
    torch.manual_seed(seed)
    batch, causal = confounded(), weighting(floor=0.0)
    correlation = torch.corrcoef(torch.stack([*batch.state.T[:2], batch.reward]))[2]
    assert correlation[1] > 0.6 * correlation[0]
    causal.observe(batch)
    weights = causal.named_weights()
    assert weights["cause"] > 0.9 and weights["cue"] < 0.05 and weights["constant"] == 0


def test_recorded_actions_miss_a_cause_that_the_policy_hides():
    state = torch.cat([torch.rand(20_000, 3), torch.ones(20_000, 1)], 1)
    action = (torch.rand(20_000) < 0.02).long()
    reward = torch.where(action == 1, state[:, 0] > 0.5, state[:, 1] > 0.5).float()
    found = {}
    for counterfactual in (True, False):
        causal = weighting(counterfactual=counterfactual, model_steps=600, floor=0.0)
        causal.observe(
            transitions(
                state,
                action[:, None],
                reward,
                n_actions=3,
                mask=(torch.arange(3) < 2).expand(20_000, 1, 3),
            )
        )
        found[counterfactual] = causal.named_weights()["cause"]
    assert found[True] > 0.3 and found[False] < 0.05


def test_the_papers_prior_ignores_the_mask():
    state = torch.cat([torch.rand(4000, 3), torch.ones(4000, 1)], 1)
    mask = (torch.arange(3) < 2).expand(4000, 1, 3)
    batch = transitions(state, torch.randint(2, (4000, 1)), state[:, 0].round(), mask=mask)
    for legal, drawn in ((True, [0, 1]), (False, [0, 1, 2])):
        causal = weighting(legal_actions=legal, model_steps=1)
        with patch.object(causal, "effects", wraps=causal.effects) as effects:
            causal.observe(batch)
        assert effects.call_args.args[1].unique().tolist() == drawn


def test_counts_that_have_levelled_out_are_not_magnified():
    spreads = {}
    for least, visits in product((0.0, 0.02), (40, 40_000)):
        reward = IntrinsicReward({"counts": SubspaceCount(TEAM, "features", least_spread=least)})
        batch = confounded(visits)
        reward.observe(batch, 0.0)
        reward.calibrate(batch, {}, torch.ones(visits, dtype=torch.bool))
        spreads[least, visits] = float(reward(batch, {}).std(correction=0))
    assert spreads.pop((0.02, 40_000)) < 0.5
    assert list(spreads.values()) == pytest.approx([1, 1, 1], abs=1e-2)


def test_effects_equal_literal_interventions():
    bonus = SubspaceCount(TEAM, {"one": ["cause"], "two": ["cue", "noise"]})
    causal, batch = CausalWeighting(bonus, model_steps=10), confounded(500)
    causal.observe(batch)
    model, state, action = causal.model, batch.state[:40], batch.action[:40]
    share, settings = torch.rand(40).softmax(0), [torch.rand(3, 1), torch.rand(4, 2)]

    def marginal(states):
        return Categorical(
            (share @ model.distribution(model.first_layer(states, action)))[:2].double()
        )

    expected = []
    for features, values in zip(bonus.subspaces.values(), settings, strict=True):
        changed = state.repeat(len(values), 1, 1)
        changed[..., features] = values[:, None]
        expected.append(
            sum(kl_divergence(marginal(s), marginal(state)) for s in changed) / len(values)
        )
    assert_close(
        causal.effects(state, action, share, settings), torch.stack(expected), atol=1e-7, rtol=1e-2
    )


def test_weights_are_uniform_until_rewards_vary_and_change_only_every_interval():
    causal, quiet = weighting(interval=2000), confounded(900)
    causal.observe(quiet._replace(reward=torch.zeros(900)))
    causal.observe(confounded(900))
    assert causal.weights.tolist() == [0.25] * 4
    causal.observe(confounded(900))
    assert causal.named_weights()["cause"] > 0.5


def test_the_transform_works_alone_on_a_torchrl_buffer():
    causal, batch = weighting(), confounded(2000)
    causal.bonus.set_keys(out_key="novelty", action="act")
    buffer = TensorDictReplayBuffer(
        storage=LazyTensorStorage(2000), batch_size=32, transform=causal
    )
    after = {"state": batch.state, "reward": batch.reward[:, None]}
    buffer.extend(TensorDict({"state": batch.state, "act": batch.action, "next": after}, [2000]))
    sample = buffer.sample()
    visits = causal.bonus.counts(sample["next", "state"])
    assert_close(sample["novelty"][:, 0], visits.float().rsqrt() @ causal.weights)
    assert causal.named_weights()["cause"] > 0.7
    assert (visits[:, 3] == 2000).all(), "sampling must not count as visiting"


def test_any_bonus_can_be_weighted():
    causal = CausalWeighting(InformationGain(TEAM))
    causal.observe(confounded(2000))
    assert causal.score(confounded(5)).shape == (5, 5)
    assert causal.named_weights()["cause"] > 0.7


def test_decomposition():
    names = ["a_x", "a_y", "door"]
    assert list(decompose(names, "auto")) == [*names, "a_x+a_y", "a_x+door", "a_y+door"]
    assert len(decompose([f"f{i}" for i in range(13)], "auto")) == 13
    assert decompose(names, {"a": ["a_*"], "d": ["door"]}) == {"a": [0, 1], "d": [2]}
    with pytest.raises(UserError, match=r"'dor'.*door"):
        decompose(names, {"d": ["dor"]})


def test_rnd_is_lower_where_it_was_trained():
    bonus, seen = RandomDistillation(TEAM, hidden=32), confounded(256)
    bonus.observe(seen)
    optimizer = torch.optim.Adam(bonus.predictor.parameters(), 3e-3)
    for _ in range(150):
        optimizer.zero_grad()
        bonus.loss(seen).backward()
        optimizer.step()
    assert bonus.score(transitions(seen.state + 2)).mean() > 5 * bonus.score(seen).mean()


def test_the_added_bonus_is_centred_and_fades_once_the_task_pays():
    experiment = train(
        "tmae", toy("Corridor", length=2), max_n_frames=1200, off_policy_n_optimizer_steps=40
    )
    trainer = experiment.losses["agents"]
    windows = trainer.replay.draw(1000)
    bonus = trainer.intrinsic(trainer.layout.transitions(*windows.steps(5), ["next_state"]), {})
    assert abs(bonus[windows.valid[:, :5].flatten()].mean()) < 0.25
    logs = scalars(experiment.folder_name)
    sizes = [value for _, value in logs["train_agents_bonus_scale"]]
    assert sizes[0] > 0.5 and sizes[-1] == pytest.approx(0.015, abs=1e-3)
    assert logs["train_agents_causal_weight_state_0"][-1][1] == pytest.approx(1)


def test_a_large_bonus_does_not_pay_the_team_to_stall():
    config = algorithm_config("tmae")
    config.shaping.scale = config.shaping.final_scale = 3.0
    assert learn(config, toy("Corridor", max_steps=30), gamma=0.99) == 1


@pytest.mark.parametrize(
    ("rewards", "size"),
    [
        ([-1, -1, -1, -1], 0.5),
        ([0, -5, 0, 0], 0.5),
        ([-3, -2.5, -2.7, -1], 0.5),
        ([-3, 0, 0, 1], 0.5),
        ([0, 0, 0, 1], 0.2),
        ([-3, 0, 0, 4], 0.2),
    ],
)
def test_the_bonus_fades_with_positive_returns_only(rewards, size):
    stats, step = TrainingStats(20), torch.arange(4).expand(20, 4)
    stats.update(torch.tensor([rewards] * 20).float(), step, step == 3)
    assert Scheduled(0.5, 0.1, RewardedEpisodes(10))(stats) == pytest.approx(size)


@pytest.mark.parametrize(
    ("usual", "rare", "left"), [(0, 1, 0.25), (1, 1, 0.5), (1, 9, 0.25), (-2, -1, 0.5)]
)
def test_only_a_gain_that_is_rare_counts_as_a_discovery(usual, rare, left):
    stats, step = TrainingStats(50, planned_frames=100), torch.zeros(50, 1, dtype=torch.long)
    stats.update(torch.tensor([usual] * 48 + [rare] * 2).float()[:, None], step, step == 0)
    assert Discoveries(2)(stats) == left


def test_on_costs_alone_the_unit_of_reward_follows_recent_costs():
    stats, step = TrainingStats(500), torch.arange(2).expand(500, 2)
    units = []
    for rewards in ([-40.0, -60], [-1.0, -2], [0.0, 1]):
        stats.update(torch.tensor([rewards] * 500), step, step == 1)
        units.append(stats.reward_unit)
    assert units == [100, 3, 100]


def test_neither_a_few_runaways_nor_free_episodes_move_the_unit_of_costs():
    stats, step = TrainingStats(10), torch.zeros(10, 1, dtype=torch.long)
    stats.update(torch.tensor([0.0] * 6 + [-2, -2, -2, -90])[:, None], step, step == 0)
    assert stats.reward_unit == 2


@pytest.mark.parametrize(
    ("returns", "stake"),
    [
        ([0, 0, 0], 1),
        ([-2, -3, -90], 3),
        ([4, -3, -1, 1, -90], 4),
        ([0.1, -3, -90], 3),
        ([10, -1, -1], 10),
    ],
)
def test_one_heavy_loss_does_not_raise_the_stake(returns, stake):
    stats, step = TrainingStats(len(returns)), torch.zeros(len(returns), 1, dtype=torch.long)
    stats.update(torch.tensor(returns).float()[:, None], step, step == 0)
    assert stats.stake == stake
