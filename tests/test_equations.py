"""Each equation against numbers worked out by hand, a literal loop or torch.distributions."""

import math
from itertools import product

import pytest
import torch
from torch.distributions import Categorical, Normal, kl_divergence
from torch.testing import assert_close

from benchmarl_explore import EeceConfig
from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.functional import actions, causal, information, returns
from benchmarl_explore.functional.recurrent import gru_sequence
from benchmarl_explore.schedules import Linear, Scheduled


def test_n_step_returns_stop_at_termination_and_bootstrap_at_truncation():
    reward = torch.tensor([[[1.0], [2], [4]]] * 3)
    valid = torch.tensor([[1, 1, 1], [1, 1, 0], [1, 0, 1]]).bool()
    terminated = torch.tensor([[0, 0, 0], [0, 1, 0], [0, 0, 1]]).bool()
    total, discount, length = returns.n_step_transition(reward, terminated, valid, 0.5)
    assert total.tolist() == [[3], [2], [1]]
    assert discount.tolist() == [0.125, 0, 0.5]
    assert length.tolist() == [3, 2, 1]


@pytest.mark.parametrize("lam", [0.0, 0.6, 1.0])
def test_lambda_returns_are_the_weighted_mean_of_n_step_returns(lam):
    reward, value = torch.randn(2, 20, 6, 3)
    valid = torch.rand(20, 6) > 0.25
    discount = 0.9 * (torch.rand(20, 6) > 0.2)
    result = returns.lambda_returns(reward, discount, value, valid, lam)
    for b, t in valid.nonzero().tolist():
        targets, total, decay = [], 0.0, 1.0
        for k in range(t, 6):
            if not valid[b, k]:
                break
            total, decay = total + decay * reward[b, k], decay * discount[b, k]
            targets.append(total + decay * value[b, k])
        mean = sum((1 - lam) * lam**n * target for n, target in enumerate(targets[:-1]))
        assert_close(result[b, t], mean + lam ** (len(targets) - 1) * targets[-1])


def test_episode_sums_restart():
    first = torch.tensor([[False, True, False]])
    sums = returns.episode_sums(torch.tensor([[1.0, 2, 3]]), first, torch.tensor([10.0]))
    assert sums.tolist() == [[11, 2, 5]]


def test_information_gain_is_twice_the_entropy_that_disagreement_adds():
    predictions = torch.randn(5, 7, 3)
    mean, variance = information.ensemble_moments(predictions)
    assert_close((variance, mean), torch.var_mean(predictions, 0, correction=0))
    added = Normal(0, (variance + 0.1).sqrt()).entropy() - Normal(0, 0.1**0.5).entropy()
    assert_close(information.information_gain(variance, 0.1), 2 * added)


def test_influence_is_the_kl_to_all_predictions_under_legal_actions():
    predictions = torch.randn(5, 6, 2, 4, 3)  # members, batch, agents, actions, features
    action = torch.randint(4, (6, 2))
    mask = (torch.rand(6, 2, 4) > 0.5).scatter(-1, action.unsqueeze(-1), True)
    moments = information.ensemble_moments(predictions)
    divergence, shift = information.influence(*moments, action, mask, 0.01)

    def fit(samples):
        return Normal(samples.mean(0), (samples.var(0, correction=0) + 0.01).sqrt())

    for b, i in product(range(6), range(2)):
        own = fit(predictions[:, b, i, action[b, i]])
        pooled = fit(predictions[:, b, i, mask[b, i]].flatten(0, 1))
        assert_close(divergence[b, i], kl_divergence(own, pooled))
        assert_close(shift[b, i], own.mean - pooled.mean)


def test_schedules():
    def linear(frames, length):
        stats = TrainingStats(1)
        stats.frames = frames
        return Scheduled(1, 0.2, Linear(length))(stats)

    eece = EeceConfig.get_from_yaml()
    assert eece.schedules(0) == {"alpha": 1}
    assert eece.schedules(0.25)["alpha"] == pytest.approx(0.4 + 0.6 / math.e)
    assert linear(50_000_000, 100_000_000) == pytest.approx(0.6)
    assert linear(7, 5) == linear(0, 0) == 0.2


def test_softmax_sampling_follows_the_masked_distribution():
    logits, mask = torch.tensor([0.0, 9, 1, -1]), torch.tensor([1, 0, 1, 1]).bool()
    drawn = actions.softmax_sample(logits.expand(50_000, 4), mask).bincount() / 50_000
    assert drawn[1] == 0
    assert_close(drawn[mask], logits[mask].softmax(0), atol=0.01, rtol=0)


def test_average_causal_effect_is_a_mean_kl():
    intervened, baseline = torch.randn(5, 4).softmax(-1), torch.randn(4).softmax(-1)
    expected = kl_divergence(Categorical(intervened), Categorical(baseline)).mean()
    assert_close(causal.average_causal_effect(intervened, baseline).float(), expected)


def test_causal_weights_are_uniform_without_effects_and_keep_a_floor():
    assert causal.causal_weights(torch.zeros(4), 0.1).tolist() == pytest.approx([0.25] * 4)
    weights = causal.causal_weights(torch.tensor([3e-9, 1e-9, 0, 0]), 0.2)
    assert weights.tolist() == pytest.approx([0.65, 0.25, 0.05, 0.05])


def test_count_bonus():
    assert causal.count_bonus(torch.tensor([0, 1, 4, 100])).tolist() == pytest.approx(
        [1, 1, 0.5, 0.1]
    )


def test_rewards_get_a_class_each_or_bins():
    assert causal.reward_classes(torch.tensor([0.0, 200, -5, 10, 0]), 4).tolist() == [1, 3, 0, 2, 1]
    assert causal.reward_classes(torch.arange(8.0), 2).tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize("bias", [True, False])
def test_gru_sequence_matches_a_loop_of_cells_with_its_gradients(bias):
    cell = torch.nn.GRUCell(3, 4, bias).double()
    inputs = torch.randn(9, 5, 3, dtype=torch.float64, requires_grad=True)
    keep, probe = (torch.rand(9, 5, 1) > 0.3).double(), torch.randn(9, 5, 4).double()
    state, states = torch.zeros(5, 4).double(), []
    for value, kept in zip(inputs, keep, strict=True):
        states.append(state := cell(value, state * kept))
    literal, fused = torch.stack(states), gru_sequence(cell, inputs, keep)
    assert_close(fused, literal)
    leaves = [inputs, *cell.parameters()]
    assert_close(
        torch.autograd.grad(fused, leaves, probe), torch.autograd.grad(literal, leaves, probe)
    )
