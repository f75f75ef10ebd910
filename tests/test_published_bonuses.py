"""ICM, NovelD and E3B do what their papers say, with every kind of action."""

import pytest
import torch

from benchmarl_explore import Team, Transitions
from benchmarl_explore.bonuses import Curiosity, EllipticalBonus, NoveltyDifference
from benchmarl_explore.bonuses.intrinsic import Term
from benchmarl_explore.data.actions import Continuous, Discrete, Factored

SPACES = [Discrete(3), Factored([2, 3]), Continuous([-1.0], [1.0])]


def team(actions=SPACES[0]):
    return Team(1, actions.choices, ["place", "screen"], actions=actions)


def walk(actions, count=4096, speed=1.0):
    """The action moves the agent. The screen shows noise, whatever it does."""
    action = actions.sample(torch.zeros(count, 1, dtype=torch.long), None)
    move = action.float().view(count)
    state, after = torch.randn(2, count, 2)
    after[:, 0] = state[:, 0] + speed * (move - move.mean()) / move.std()
    return Transitions(state, action, next_state=after)


def fit(bonus, batch, epochs):
    bonus.lr = 5e-3
    term = Term("bonus", bonus)
    for _ in range(epochs):
        term.learn(batch, 128)


def episodes(states, first_step=0):
    """``[environments, steps + 1, features]`` states as one episode for each environment."""
    count, steps = len(states), states.shape[1] - 1
    return Transitions(
        state=states[:, :-1].flatten(0, 1),
        next_state=states[:, 1:].flatten(0, 1),
        step=torch.arange(steps).repeat(count) + first_step,
        environment=torch.arange(count).repeat_interleave(steps),
    )


@pytest.mark.parametrize("actions", SPACES)
def test_icm_pays_for_surprising_moves_and_not_for_a_noisy_screen(actions):
    bonus, seen = Curiosity(team(actions), hidden=32, features=4), walk(actions)
    bonus.observe(seen)
    fit(bonus, seen, 12)
    usual, surprising = (bonus.score(walk(actions, speed=s)).mean() for s in (1, -1))
    assert surprising > 20 * usual


@pytest.mark.parametrize("actions", SPACES)
def test_e3b_s_features_follow_what_the_agent_controls(actions):
    bonus, seen = EllipticalBonus(team(actions), hidden=32, features=4), walk(actions)
    bonus.encoder.inputs.update(seen.next_state)

    def preference():
        moved, flickered = (
            bonus.score(Transitions(seen.state, next_state=seen.state + change)).mean()
            for change in torch.eye(2)
        )
        return moved / flickered

    untrained = preference()
    fit(bonus, seen, 12)
    assert preference() > 2 * max(untrained, 1)


@torch.no_grad()
def test_e3b_is_the_distance_from_the_ellipse_of_the_episode_so_far():
    bonus, states = EllipticalBonus(team(), features=3), torch.randn(2, 9, 2)
    bonus.encoder.inputs.update(states)
    bonus.encoder.inputs.update = lambda states: None
    parts = episodes(states[:, :5]), episodes(states[:, 4:], 4)
    scores = torch.cat([bonus.observe(part).view(2, 4) for part in parts], 1)
    for features, score in zip(bonus.encoder(states), scores, strict=True):
        for t in range(1, 9):
            ellipse = features[:t].T @ features[:t] + 0.1 * torch.eye(3)
            expected = features[t] @ ellipse.inverse() @ features[t]
            assert float(score[t - 1]) == pytest.approx(float(expected), rel=1e-3)
    torch.testing.assert_close(bonus.observe(parts[0]).view(2, 4), scores[:, :4])
    torch.testing.assert_close(bonus.score(parts[0]).view(2, 4)[:, 0], scores[:, 0])


def test_noveld_pays_for_crossing_the_frontier_once_an_episode():
    bonus, known = NoveltyDifference(team(), hidden=32), torch.rand(2048, 2)
    bonus.inputs.update(torch.cat([known, known + 3]))
    bonus.inputs.update = lambda states: None
    fit(bonus, Transitions(known, next_state=known), 10)
    home, near, far = [0.5, 0.5], [0.6, 0.4], [4.0, 4.0]
    path = torch.tensor([[home, near, far, [0.4, 0.6], far, home]] * 2)
    with torch.no_grad():
        scores = bonus.observe(episodes(path)).view(2, 5)
        inside, outward, inward, again, start = scores[0]
        assert outward > 10 * inside
        assert inward == again == start == 0
        torch.testing.assert_close(scores[1], scores[0])
        assert not bonus.observe(episodes(path, first_step=5)).any()
        assert bonus.observe(episodes(path)).view(2, 5).equal(scores)
