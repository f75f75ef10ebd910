"""What a run gives at its end: a score, its best policy, and a reason if it failed."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from benchmarl.experiment import Callback
from support import build, evaluations, scalars, toy, train, weights
from test_sweeps import SMALL
from toys import Toy

from benchmarl_explore import open_run, run_folder
from benchmarl_explore.experiment.loop import iterate


class Scripted(Toy):
    """Episodes of two steps. Training's and evaluation's are told apart by ``phase``."""

    phase = "training"

    def __init__(self, training=(0,), evaluation=0, goal=1, size=2, width=2):
        self.pay, self.goal, self.width = (
            {"training": training, "evaluation": [evaluation]},
            goal,
            width,
        )
        self.size, self.episodes = size, 0
        self.state_feature_names = ["time", "key", *map(str, range(2, width))]

    def view(self, agent):
        return [self.time] * self.size

    def state(self):
        return np.float32([self.time] + [0] * (self.width - 1))

    def play(self, actions):
        pay = self.pay[Scripted.phase]
        self.episodes += self.time
        return float(self.time * pay[self.episodes % len(pay)]), self.time == 1

    def step(self, actions):
        *result, infos = super().step(actions)
        info = {} if self.goal is None else {"success": max(result[1].values()) >= self.goal}
        return *result, dict.fromkeys(infos, info)


class Phases(Callback):
    def on_train_end(self, training_td, group):
        Scripted.phase = "evaluation"

    def on_evaluation_end(self, rollouts):
        Scripted.phase = "training"


def scripted(**kwargs):
    task = toy("Toy", **kwargs)
    task.config["factory"] = "test_outcomes:Scripted"
    return task


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({}, "The reward was never met in 40 frames. These features never changed: key. Try"),
        ({"training": [-0.01], "evaluation": -0.01, "goal": None}, "The reward was never met"),
        ({"training": [0.1], "evaluation": 0.1}, "Some reward was met, but success was never met"),
        ({"training": [1, 0, 0, 0, 0]}, "met but not learnt: training had 4 successful episodes"),
        ({"training": [1, 0.1], "evaluation": 0.1}, "return is 0.1, and training saw 1."),
        ({"training": [1, 0.1], "evaluation": 0.1, "goal": None}, "settled for less"),
        ({"training": [1, 0], "evaluation": 1}, None),
        ({"training": [-1, -2], "evaluation": -1, "goal": None}, None),
    ],
)
def test_a_run_without_success_says_which_case_it_is(kwargs, message):
    folder = train(task=scripted(**kwargs), max_n_frames=40, callbacks=[Phases()]).folder_name
    diagnosis = run_folder.read_summary(folder).get("diagnosis")
    assert diagnosis is None if message is None else message in diagnosis


def test_a_run_stops_once_solved_and_can_go_on(cli):
    task = ["task=custom/pettingzoo", "task.factory=test_outcomes:Scripted", *SMALL]
    given = ["+task.kwargs.training=[1]", "experiment.evaluation_interval=16", "stop_at=1"]
    cli("run", "algorithm=vdn_plus", *task, *given, "experiment.max_n_frames=80")
    folder = run_folder.find_run(Path("out"))
    summary = run_folder.read_summary(folder)
    assert [summary[k] for k in ("finished", "solved", "score", "frames")] == [True, True, 1, 48]
    assert open_run(folder, trust=["test_outcomes"], read_only=True).finished
    cli("resume", "out", "stop_at=null", "--trust", "test_outcomes")
    assert evaluations(folder)[-1]["step_count"] == 80


def test_the_best_policy_is_kept_across_a_resume():
    seen = {}

    class Peak(Callback):
        def on_train_end(self, training_td, group):
            frames = self.experiment.total_frames
            seen[frames] = weights(self.experiment)
            for simulator in self.experiment.test_env.simulators:
                simulator.pay["training"] = [{40: 0.1, 80: 0.5}.get(frames, 0.3)]

    settings = {"evaluation_interval": 40, "max_n_frames": 80, "callbacks": [Peak()]}
    folder = train(task=scripted(), **settings).folder_name
    open_run(folder, {"max_n_frames": 160}, ["test_outcomes"], [Peak()]).run()
    best = open_run(folder, trust=["test_outcomes"], best=True)
    assert best.total_frames == 80 and weights(best).equal(seen[80])
    assert not seen[80].equal(seen[160])


def test_a_policy_is_evaluated_on_a_changed_task(cli):
    folder = train("eece", scripted(), max_n_frames=40).folder_name
    evaluate = ["evaluate", folder, "--trust", "test_outcomes"]
    status, text = cli(*evaluate, "task.kwargs.training=[7]", "+task.kwargs.width=5", "--best")
    assert status == 0 and "after 40 frames" in text and "return 7 " in text
    assert "shape [2, 2] and is now of shape [2, 3]" in cli(*evaluate, "task.kwargs.size=3")[1]
    assert "Nearest: task.max_steps" in cli(*evaluate, "task.steps=3")[1]
    trained = open_run(folder, trust=["test_outcomes"], read_only=True)
    changed = open_run(folder, trust=["test_outcomes"], task_changes={"kwargs": {"width": 5}})
    episodes = (experiment.play(0)[0]["agents", "action"] for experiment in (trained, changed))
    assert next(episodes).equal(next(episodes))


def test_optuna_finds_the_highest_score(cli):
    pytest.importorskip("optuna")
    task = ["task=custom/pettingzoo", "task.factory=test_outcomes:Scripted", *SMALL]
    sweeper = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "hydra.sweeper.sampler.seed=1"]
    search = ["+task.kwargs={goal:null,training:['${pay}']}", "+pay=choice(1,3)"]
    assert cli("run", "-m", "algorithm=vdn_plus", *task, *sweeper, *search)[0] == 0
    scores = [run_folder.read_summary(run)["score"] for run in run_folder.find_runs(Path("out"))]
    assert sorted(scores) == [1, 3]  # A repeated trial is not trained again.
    assert yaml.safe_load(Path("out/optimization_results.yaml").read_text())["best_value"] == 3


def test_csv_rows_are_written_together_and_before_each_checkpoint(monkeypatch):
    monkeypatch.setattr("benchmarl_explore.experiment.logs.FLUSH_SECONDS", np.inf)
    experiment = build(max_n_frames=400, checkpoint_interval=120, evaluation=False)
    for rows in (0, 0, 3, 3):
        iterate(experiment)
        assert len(scalars(experiment.folder_name).get("counters_iter", [])) == rows
    experiment.close()
    assert len(scalars(experiment.folder_name)["counters_iter"]) == 4
