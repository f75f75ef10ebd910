"""The bound on the values that returns bootstrap from."""

import pytest
import torch
from support import algorithm_config, toy, train

from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.objectives.q_learner import Reward
from benchmarl_explore.objectives.td_loss import td_targets
from benchmarl_explore.schedules import Scheduled


@pytest.mark.parametrize(
    ("best", "largest", "scores", "expected"),
    [(0, 0, 1, 10), (0, 30, 4, 10), (250, 250, 1, 10), (50, 40, 1, 12.5), (2, 2, 4, 40)],
)
def test_it_is_what_the_best_scores_are_worth_and_at_least_one_unit(
    best, largest, scores, expected
):
    stats = TrainingStats(1)
    stats.best_score, stats.largest_return = best, largest
    assert Reward(10, best_scores=scores).ceiling(None, stats) == expected


def test_it_leaves_room_for_the_highest_bonus_at_every_step():
    reward = Reward(10, bonus=Scheduled(0.5), bonus_unit=0.1, best_scores=1)
    stats = TrainingStats(1, horizon=100)
    assert reward.ceiling(torch.tensor([-9.0, 2.0]), stats) == pytest.approx(20)
    assert reward.ceiling(torch.tensor([-9.0]), stats) == 10


@pytest.mark.parametrize(("ceiling", "expected"), [(True, 100), (False, 1e6)])
def test_an_inflated_value_does_not_reach_the_returns(ceiling, expected):
    """Ten episodes of two steps fit in the horizon, and the best one is worth 10."""
    config = algorithm_config("qmix_plus", value_ceiling=ceiling)
    trainer = train(config, toy("Forever", max_steps=2), gamma=0.95).losses["agents"]
    network = trainer.learners["exploiter"].update.network
    network.mixer.second_bias.bias.data.fill_(1e6)
    batch = trainer.batches(trainer.replay.draw())["exploiter"]
    values = (td_targets(network, batch, None, 0.6) - batch.reward)[..., 0] / batch.discount
    torch.testing.assert_close(values, torch.full_like(values, expected), rtol=1e-3, atol=0)
