"""A bonus from outside the package, named only by its ``_target_``."""

import torch
from support import algorithm_config, scalars, toy, train

from benchmarl_explore import Bonus


class Surprise(Bonus):
    """The error of a linear guess at the next state."""

    def __init__(self, team, power=2):
        super().__init__(team)
        self.power = power
        self.guess = torch.nn.Linear(len(team.features), len(team.features))
        self.register_buffer("seen", torch.zeros(()))

    def observe(self, batch):
        self.seen += len(batch.state)

    def score(self, batch):
        return (self.guess(batch.state) - batch.next_state).abs() ** self.power

    def loss(self, batch):
        return self.score(batch).mean()


def test_the_learner_feeds_trains_logs_and_saves_it():
    bonuses = {"surprise": {"_target_": f"{__name__}.Surprise", "power": 1}}
    config = algorithm_config("qmix_plus", name="mine", bonuses=bonuses, model_update_ratio=30)
    experiment = train(config, toy("Corridor"), max_n_frames=400)
    logs = scalars(experiment.folder_name)
    assert logs["train_agents_loss_surprise"][-1][1] < logs["train_agents_loss_surprise"][0][1]
    assert logs["train_agents_bonus_surprise"][-1][1] > 0
    saved = experiment.state_dict()["groups"]["agents"]["loss"]
    assert [value for key, value in saved.items() if key.endswith("seen")] == [400]
