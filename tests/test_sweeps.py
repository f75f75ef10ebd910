"""A job is trained once, to its full length, and as it would be alone."""

import os
import pkgutil
import shutil
import signal
from pathlib import Path

import kills
import pytest
from support import evaluations, scalars, train
from test_cli import BENCHMARL, files, shell

from benchmarl_explore import ExplorationMetrics, run_folder

SMALL = [
    "task.max_steps=7",
    "experiment.max_n_frames=32",
    "experiment.off_policy_n_envs_per_worker=2",
    "experiment.off_policy_collected_frames_per_batch=16",
    "experiment.off_policy_n_optimizer_steps=1",
    "experiment.off_policy_train_batch_size=8",
    "experiment.off_policy_memory_size=200",
    "experiment.evaluation_episodes=1",
    "hydra.run.dir=out",
    "hydra.sweep.dir=out",
]
PASS = ["task=grid/pass", *SMALL]


def runs(folder="out"):
    """Each run's folder, by its algorithm and seed."""
    found = run_folder.find_runs(Path(folder))
    records = [run_folder.read_record(run) for run in found]
    keys = [(record["algorithm"], record["experiment"]["seed"]) for record in records]
    assert len(set(keys)) == len(keys)
    return dict(zip(keys, found, strict=True))


def signal_at(monkeypatch, frames, *numbers):
    collected = ExplorationMetrics.on_batch_collected

    def signalling(self, batch):
        collected(self, batch)
        for number in numbers if self.experiment.total_frames == frames else ():
            os.kill(os.getpid(), number)

    monkeypatch.setattr(ExplorationMetrics, "on_batch_collected", signalling)


def test_a_sweep_over_tasks_gives_each_its_preset(cli):
    swept = "algorithm=qmix_plus,rnd", "task=grid/push_box,vmas/dispersion", "algorithm.n_steps=2"
    assert cli("run", "-m", *swept, "hydra.launcher.n_jobs=1", *SMALL)[0] == 0
    records = [run_folder.read_record(run) for run in run_folder.find_runs(Path("out"))]
    assert len(records) == 4
    gammas = {record["task"]: record["experiment"]["config"]["gamma"] for record in records}
    assert gammas == {"grid/push_box": 0.97, "vmas/dispersion": 0.95}


@pytest.mark.parametrize("way", ["joblib", "submitit", "resume"])
def test_parallel_simulators_in_a_sweep_give_the_same_runs_as_alone(way, cli, monkeypatch):
    task = ["algorithm=eece", "task=lbf/8x8_2p_2f_coop", "+task.batched=false", *SMALL]
    task += ["experiment.off_policy_n_envs_per_worker=1"]
    seeds = (0, 1) if way == "resume" else (0,)  # One job alone would be resumed without a pool.
    for seed in seeds:
        assert cli("run", *task, f"seed={seed}", "hydra.run.dir=alone")[0] == 0
    sweep = ["run", "-m", *task, f"seed=range({len(seeds)})"]
    parallel = "experiment.parallel_collection=true"
    if way == "resume":
        cli(*sweep)
        for run in runs().values():
            shutil.rmtree(run)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    commands = {
        "joblib": [*sweep, parallel, "hydra.launcher.n_jobs=2"],
        "submitit": [*sweep, parallel, "hydra/launcher=submitit_local"],
        "resume": ["resume", "out", parallel],
    }
    shell(BENCHMARL, *commands[way])
    for key, alone in runs("alone").items():
        assert run_folder.read_summary(runs()[key])["episodes"] >= 4
        assert run_folder.read_record(runs()[key])["experiment"]["config"]["parallel_collection"]
        kills.assert_same_run(alone, runs()[key])


def test_a_run_never_becomes_shorter_than_it_has_trained(cli, monkeypatch):
    command = ["run", "algorithm=vdn_plus", *PASS]
    cli(*command)
    signal_at(monkeypatch, 48, signal.SIGTERM)
    assert cli("resume", "out", "experiment.max_n_frames=80")[0] == 128 + signal.SIGTERM
    (run,) = runs().values()
    before = files(run)
    status, text = cli("resume", "out", "experiment.max_n_frames=32")
    assert status == 1 and "already trained for 48 frames" in text and files(run) == before
    assert cli(*command)[0] == 0
    assert run_folder.read_summary(run)["frames"] == evaluations(run)[-1]["step_count"] == 80
    before = files(run)
    assert cli(*command)[0] == 0 and files(run) == before
    cli("resume", "out", "experiment.max_n_iters=6")
    assert run_folder.read_summary(run)["frames"] == 96


def test_adding_a_seed_trains_only_the_new_jobs(cli):
    sweep = ["run", "-m", "algorithm=vdn_plus", *PASS, "experiment.checkpoint_at_end=false"]
    cli(*sweep, "seed=1")
    before = {key: files(run) for key, run in runs().items()}
    assert cli(*sweep, "seed=0,1")[0] == 0 and len(runs()) == 2
    assert before == {key: files(runs()[key]) for key in before}


def test_resume_starts_the_missing_jobs_of_every_sweep_in_a_folder(cli):
    Path("conf/algorithm").mkdir(parents=True)
    Path("conf/algorithm/mine.yaml").write_text("defaults: [vdn_plus, _self_]\nname: mine")
    mine = ["run", "-m", "algorithm=mine", *PASS, "seed=0,1", "--config-dir", "conf"]
    cli(*mine)
    assert cli("run", "-m", "algorithm=mistyped", *PASS)[0] == 1
    cli("run", "-m", "algorithm=iql", *PASS, "seed=0,1")
    results = {key: evaluations(run) for key, run in runs().items()}
    for key in [("mine", 1), ("iql", 0)]:
        shutil.rmtree(runs()[key])
    status, text = cli("resume", "out", "experiment.keep_checkpoints_num=1")
    assert status == 0 and "2 finished, 0 to continue, 2 to start" in text
    assert results == {key: evaluations(run) for key, run in runs().items()}
    assert "Already finished" in cli(*mine[:-3], "seed=1", *mine[-2:])[1]


def test_damaged_files_do_not_stop_resume(cli):
    first, second = (train(seed=seed, save_folder="out").folder_name for seed in (0, 1))
    (first / "summary.yaml").write_text("")
    (second / "summary.yaml").write_bytes(b"\0" * 50)
    (path,) = second.glob("*/scalars/counters_iter.csv")
    path.write_bytes(b"\xef\xbb\xbf0,0.0\r\n1,1.0\r\n\0\0\0\n\n2,2.0\n3,")
    Path("out/multirun.yaml").write_text("")
    status, text = cli("resume", "out", "experiment.max_n_frames=160")
    assert status == 1 and "multirun.yaml is damaged" in text
    assert [run_folder.read_summary(run)["frames"] for run in (first, second)] == [160, 160]
    assert scalars(second)["counters_iter"] == [(i, i) for i in range(4)]


def test_a_stopped_job_is_no_success(cli, monkeypatch):
    signal_at(monkeypatch, 16, signal.SIGTERM)
    status, text = cli("run", "-m", "algorithm=vdn_plus", *PASS, "hydra/launcher=basic")
    assert status != 0 and "benchmarl resume" in text


@pytest.mark.parametrize(
    ("place", "launcher"),
    [
        ("benchmarl_explore.commands.jobs.Job._enter_in_index", "hydra.launcher.n_jobs=1"),
        ("benchmarl_explore.experiment.progress.Progress.show", "hydra.launcher.n_jobs=1"),
        ("benchmarl_explore.experiment.progress.Progress.show", "hydra/launcher=basic"),
    ],
)
def test_a_signal_before_or_after_a_job_s_iterations_stops_the_sweep(
    place, launcher, cli, monkeypatch
):
    original = pkgutil.resolve_name(place)

    def signalling(*arguments):
        original(*arguments)
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(place, signalling)
    one_iteration = [*PASS, "experiment.max_n_frames=16"]
    status, text = cli("run", "-m", "algorithm=vdn_plus", "seed=0,1", launcher, *one_iteration)
    assert status != 0 and "benchmarl resume" in text
    assert list(runs()) == [("vdn_plus", 0)]


class Requeued(BaseException):
    pass


@pytest.fixture
def in_submitit(monkeypatch):
    """The handlers that submitit installs in a job. Its requeue is replaced by an exception."""
    from submitit.core.job_environment import SignalHandler
    from submitit.local.local import LocalJobEnvironment

    def requeue(*arguments):
        raise Requeued

    monkeypatch.setenv("SUBMITIT_EXECUTOR", "local")
    monkeypatch.setattr(SignalHandler, "checkpoint_and_try_requeue", requeue)
    before = {n: signal.getsignal(n) for n in (signal.SIGTERM, signal.SIGCONT, signal.SIGUSR2)}
    LocalJobEnvironment()._handle_signals(None, None)
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def test_under_submitit_a_job_saves_and_is_requeued_or_goes_on(cli, in_submitit, monkeypatch):
    sweep = ["run", "-m", "algorithm=vdn_plus", *PASS, "experiment.max_n_frames=64"]
    signal_at(monkeypatch, 16, signal.SIGTERM, signal.SIGUSR2)
    signal_at(monkeypatch, 32, signal.SIGTERM)
    with pytest.raises(Requeued):
        cli(*sweep, "hydra/launcher=basic")
    (run,) = runs().values()
    assert (run / "checkpoints/checkpoint_16.pt").is_file()
    assert cli(*sweep, "hydra/launcher=basic")[0] == 0
    assert run_folder.read_summary(run)["frames"] == 64
