"""The commands as a user types them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import zip_longest
from pathlib import Path

import pytest
from benchmarl.algorithms import QmixConfig
from benchmarl.benchmark import Benchmark
from benchmarl.environments import task_config_registry
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from PIL import Image
from support import evaluations, experiment_config, model_config, results_file, train

from benchmarl_explore import (
    EeceConfig,
    GridTask,
    QmixPlusConfig,
    TmaeConfig,
    experiment_preset,
    model_preset,
    run_folder,
    yaml_files,
)
from benchmarl_explore.commands import jobs, listing
from benchmarl_explore.commands.resume import parse_changes
from benchmarl_explore.presets import sized
from benchmarl_explore_cli import main

BENCHMARL = Path(sys.executable).with_name("benchmarl")
TINY = [
    "task.max_steps=7",
    "experiment.max_n_frames=64",
    "experiment.off_policy_collected_frames_per_batch=32",
    "experiment.off_policy_n_optimizer_steps=2",
    "experiment.off_policy_memory_size=500",
]


def shell(*arguments, check=True):
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert not (check and done.returncode), done.stderr
    return done


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def composed(*overrides):
    with initialize_config_dir(str(yaml_files.CONF), version_base="1.3"):
        return compose("run", list(overrides))


@pytest.mark.parametrize("command", [[], ["run"], ["report"]])
def test_help_does_not_import_torch(command):
    done = shell(sys.executable, "-X", "importtime", BENCHMARL, *command, "--help")
    assert "usage: benchmarl" in done.stdout and "torch" not in done.stderr


def test_run_then_resume_evaluate_and_export(capsys):
    done = shell(BENCHMARL, "run", "algorithm=eece", "task=grid/push_box", *TINY)
    folder = run_folder.find_run(Path("outputs")).resolve()
    assert f"Final evaluation: return 0, success 0%.\nFiles: {folder}" in done.stdout
    assert "frames/s" in done.stderr and "Warning" not in done.stderr
    assert main(["resume", "outputs", "experiment.max_n_frames=96"]) == 0
    assert [step["step_count"] for step in evaluations(folder)] == [32, 64, 96]
    before = files(folder)
    for policy in ("exploiter", "explorer"):
        assert (
            main(
                [
                    "evaluate",
                    str(folder),
                    "--episodes",
                    "3",
                    "--policy",
                    policy,
                    "--gif",
                    f"{policy}.gif",
                ]
            )
            == 0
        )
        assert f"The {policy} after 96 frames, over 3 episodes" in capsys.readouterr().out
    assert Image.open("explorer.gif").n_frames > 2
    assert main(["export", str(folder), "--out", "policy"]) == 0
    assert Path("policy/agents.pt2").is_file() and files(folder) == before


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algorithm=ecee task=grid/pass", "Unknown algorithm 'ecee'. Nearest: eece"),
        ("algorithm=eece task=grid/pushbox", "Unknown task 'grid/pushbox'. Nearest: grid/push_box"),
        ("algorithm=eece", "Choose both algorithm=NAME and task=NAME"),
        ("algorithm=eece task=grid/pass experiment.gama=0.9", "experiment.gama"),
        ("algorithm=eece task=grid/pass experiment.lr=fast", "experiment.lr"),
        ("algorithm=qmix task=grid/pass experiment.gamma=1.5", "experiment.gamma=1.5"),
        (
            "algorithm=tmae task=grid/pass algorithm.bonuses.counts.subspaces={a:[dor]}",
            "Nearest: door",
        ),
        ("algorithm=eece task=smacv2/protoss_5_vs_5", "task=smax/protoss_5_vs_5"),
    ],
)
def test_bad_input_gets_a_short_message(overrides, message, cli, monkeypatch):
    monkeypatch.setenv("SC2PATH", "nowhere")
    status, error = cli("run", *overrides.split())
    assert status == 1
    assert message in error and "Traceback" not in error
    assert len(error.strip().splitlines()) <= (5 if "smacv2" in overrides else 2)


def test_list_says_what_is_missing(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxmarl", None)
    assert main(["list"]) == 0
    text = capsys.readouterr().out
    assert (
        "grid/*: ready" in text
        and "smax/*: needs jaxmarl" in text
        and "eece_task" in text
        and "mappo" in text
    )


@pytest.mark.parametrize("name", listing.algorithms())
def test_every_algorithm_composes_with_the_same_preset(name):
    own = jobs.arguments(composed(f"algorithm={name}", "task=grid/pass"), "grid/pass")
    config = own["algorithm_config"]
    stock = not isinstance(config, QmixPlusConfig)
    assert own["config"] == experiment_preset("grid/pass", 0, config.on_policy(), stock)
    assert own["config"].share_policy_params != stock
    assert own["model_config"] == model_preset("grid/pass")
    if hasattr(config, "name"):
        assert config.name == name and config == type(config).get_from_yaml(name)


@pytest.mark.parametrize(
    "task", sorted({name.split("/")[0]: name for name in task_config_registry}.values())
)
def test_every_family_composes_as_python_loads_it(task):
    own = jobs.arguments(composed("algorithm=eece", f"task={task}"), task)
    assert own["task"] == task_config_registry[task].get_from_yaml()
    assert sized(own["config"], frame_bytes=0) == experiment_preset(task)


def assert_all_used(arguments):
    if isinstance(config := arguments["algorithm_config"], QmixPlusConfig):
        config.validate()
        config.refuse_unused(bool(arguments["model_config"].is_rnn))


@pytest.mark.parametrize("file", sorted(yaml_files.CONF.glob("algorithm/*")), ids=lambda p: p.stem)
def test_no_shipped_algorithm_is_refused_with_any_model_or_papers_settings(file):
    algorithm = composed(f"algorithm={file.stem}", "task=grid/pass").algorithm
    for paper in yaml_files.CONF.glob("paper/*"):
        algorithm._get_root().paper = yaml_files.read(paper, "paper")
        for model in ("mlp", "gru"):
            config = OmegaConf.to_object(algorithm)
            assert_all_used({"algorithm_config": config, "model_config": model_config(model)})


def test_the_papers_settings_and_the_users_model_apply():
    cfg = composed("algorithm=eece_no_s", "task=smac_sparse/5m_vs_6m", "model=layers/lstm")
    own = OmegaConf.to_object(cfg.algorithm)
    assert (own.alpha_min, own.kappa, own.ensemble.hidden, cfg.model.name) == (
        0.4,
        1,
        [256, 256],
        "lstm",
    )
    assert composed("algorithm=eece", "task=grf/academy_corner").algorithm.explorer.beta == 0.2
    assert composed("algorithm=fox", "task=grf/academy_corner").algorithm.shaping.scale == 0.01
    emc = composed("algorithm=emc", "task=smac_sparse/6h_vs_8z").algorithm
    assert (emc.shaping.schedule.frames, emc.bonuses.memory.weight) == (200_000, 0)
    assert parse_changes(["experiment.max_n_frames=1_000"]) == {"max_n_frames": 1000}


PAPERS = [p for name in ("eece", "tmae") for p in sorted(yaml_files.CONF.glob(f"study/{name}_*"))]


@pytest.mark.parametrize("file", PAPERS, ids=lambda p: p.stem)
def test_every_job_of_a_papers_study_composes(file):
    params = OmegaConf.load(file).hydra.sweeper.params
    tasks, algorithms = params.task.split(","), params.algorithm.split(",")
    for task, algorithm in zip_longest(tasks, algorithms):
        task, algorithm = task or tasks[0], algorithm or algorithms[0]
        cfg = composed(f"+study={file.stem}", f"task={task}", f"algorithm={algorithm}")
        own = jobs.arguments(cfg, task)
        assert own["algorithm_config"].name == algorithm
        assert own["config"] == experiment_preset(task)
        assert_all_used(own)


def test_resume_starts_the_jobs_of_a_study_that_never_began():
    small = ["task=grid/pass", "seed=3", *TINY, "hydra.sweep.dir=s", "hydra.launcher.n_jobs=1"]
    small.append("hydra.sweeper.params.algorithm='tmae,qmix_plus'")
    shell(BENCHMARL, "run", "-m", "+study=tmae_smac", *small)
    before = run_folder.read_record(run_folder.find_run(Path("s/1")))
    shutil.rmtree("s/1")
    assert "1 finished, 0 to continue, 1 to start" in shell(BENCHMARL, "resume", "s").stdout
    after = run_folder.read_record(run_folder.find_run(Path("s/1")))
    assert after["algorithm"] == before["algorithm"] == "qmix_plus"
    assert after["experiment"]["seed"] == 3


def test_benchmarls_own_runner_finds_the_plugin():
    overrides = [
        "algorithm=eece_no_ce",
        "task=grid/pass",
        "experiment=grid",
        "experiment.evaluation_interval=32",
    ]
    # `python -m benchmarl.run`, without the check of help texts that Hydra fails from Python 3.14.
    code = "import argparse, runpy; argparse.ArgumentParser._check_help = lambda *_: None; "
    code += "runpy.run_module('benchmarl.run', run_name='__main__', alter_sys=True)"
    shell(sys.executable, "-c", code, *overrides, *TINY, "hydra.run.dir=out")
    (folder,) = Path("out").glob("*/config.pkl")
    assert "eece_no_ce" in json.loads(results_file(folder.parent).read_text())["grid"]["pass"]


def test_benchmarls_own_benchmark_takes_our_configs():
    algorithms = [
        EeceConfig.get_from_yaml(),
        TmaeConfig.get_from_yaml(),
        QmixConfig.get_from_yaml(),
    ]
    task = GridTask.PASS.get_task({"max_steps": 7})
    Benchmark(algorithms, model_config(), [task], {0}, experiment_config()).run_sequential()
    names = [
        name
        for path in Path().glob("*/*.json")
        for name in json.loads(path.read_text())["grid"]["pass"]
    ]
    assert sorted(names) == ["eece", "qmix", "tmae"]


def test_the_plugin_leaves_other_hydra_programs_alone():
    shell(
        sys.executable,
        "-c",
        "import hydra, sys; hydra.initialize(None, version_base=None); "
        "assert 'torch' not in sys.modules",
    )


def test_a_sweep_outlives_a_failure_and_resume_does_only_what_is_left():
    sweep = [
        "run",
        "-m",
        "algorithm=qmix,tmae",
        "task=grid/pass",
        "seed=0,-1",
        *TINY,
        "hydra.sweep.dir=sweep",
    ]
    done = shell(BENCHMARL, *sweep, check=False)
    assert (
        done.returncode == 1
        and done.stderr.count("Failed:") == 2
        and "Traceback" not in done.stderr
    )
    results, untouched = evaluations(run_folder.find_run(Path("sweep/2"))), files("sweep/0")
    shutil.rmtree("sweep/2")
    done = shell(BENCHMARL, "resume", "sweep", check=False)
    assert (
        "1 finished, 0 to continue, 3 to start" in done.stdout
        and "2 of 3 runs failed" in done.stderr
    )
    assert (
        evaluations(run_folder.find_run(Path("sweep/2"))) == results
        and files("sweep/0") == untouched
    )


@pytest.mark.parametrize(
    "sweep", [[], ["-m", "seed=0,1,2", "hydra.launcher.n_jobs=2"]], ids=["run", "sweep"]
)
def test_sigterm_saves_and_the_same_command_continues(sweep):
    """A scheduler that requeues a job does just this."""
    command = [
        BENCHMARL,
        "run",
        *sweep,
        "algorithm=vdn_plus",
        "task=grid/pass",
        *TINY,
        "experiment.max_n_frames=12800",
        "hydra.run.dir=out",
        "hydra.sweep.dir=out",
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while len(list(Path().glob("out/**/*.json"))) < (2 if sweep else 1) and process.poll() is None:
        time.sleep(0.05)
    os.kill(process.pid, signal.SIGTERM)
    assert "benchmarl resume" in process.communicate()[1] and process.returncode != 0
    stopped = run_folder.find_runs(Path("out"))
    assert all(any(run.glob("checkpoints/*.pt")) for run in stopped)
    assert not any(run_folder.read_summary(run)["finished"] for run in stopped)
    shell(*command)
    runs = run_folder.find_runs(Path("out"))
    assert len(runs) == (3 if sweep else 1) and set(stopped) <= set(runs)
    assert all(run_folder.read_summary(run)["finished"] for run in runs)


def test_a_sweep_runs_through_submitit():
    launcher = ["hydra/launcher=submitit_local", "hydra.sweep.dir=sweep"]
    shell(BENCHMARL, "run", "-m", "algorithm=tmae", "task=grid/pass", "seed=0,1", *TINY, *launcher)
    assert [
        run_folder.read_summary(run)["frames"] for run in run_folder.find_runs(Path("sweep"))
    ] == [64, 64]


def test_resuming_a_sweep_runs_no_untrusted_code(capsys):
    Path("sweep").mkdir()
    hydra = {
        "overrides": {
            "task": ["algorithm=rnd", "task=grid/pass", "algorithm.bonuses.rnd._target_=toys.Toy"]
        },
        "sweeper": {"_target_": "BasicSweeper"},
        "job": {"config_name": "run"},
        "sweep": {"subdir": "${hydra.job.num}"},
    }
    run_folder.write_yaml(Path("sweep/multirun.yaml"), {"hydra": hydra})
    assert "--trust toys" in shell(BENCHMARL, "resume", "sweep", check=False).stderr
    hydra["overrides"]["task"][-1] = "hydra.searchpath=[pkg://toys]"
    run_folder.write_yaml(Path("sweep/multirun.yaml"), {"hydra": hydra})
    assert main(["resume", "sweep"]) == 1 and "could run code" in capsys.readouterr().err


def test_commands_on_the_wrong_folder(capsys):
    assert main(["resume", "."]) == 1 and "holds no run" in capsys.readouterr().err
    train("tmae")
    assert (
        main(["evaluate", ".", "--policy", "explorer"]) == 1
        and "no explorer" in capsys.readouterr().err
    )
    train()
    assert main(["export", "."]) == 1 and "holds 2 runs" in capsys.readouterr().err
