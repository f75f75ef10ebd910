import json
import subprocess
from pathlib import Path

from benchmarl_explore.experiment import record


def git(*words):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_a_checkout_names_its_commit_and_whether_its_code_was_edited():
    Path("conf").mkdir()
    Path("conf/run.yaml").write_text("seed: 0")
    git("init")
    git("add", ".")
    git("commit", "-m", "first")
    Path("README.md").write_text("Prose changes no result.")
    assert record.commit(Path()) == git("rev-parse", "HEAD")
    Path("conf/run.yaml").write_text("seed: 1")
    assert record.commit(Path()) == git("rev-parse", "HEAD") + "-dirty"


def test_an_install_inside_another_repository_names_only_what_pip_recorded():
    git("init")
    (metadata := Path("site/benchmarl_explore-1.dist-info")).mkdir(parents=True)
    assert record.commit(Path("site")) is None
    (metadata / "direct_url.json").write_text(json.dumps({"vcs_info": {"commit_id": "abc"}}))
    assert record.commit(Path("site")) == "abc"


def test_the_versions_hold_the_commit(monkeypatch):
    monkeypatch.setattr(record, "commit", lambda: "abc")
    assert record.versions()["commit"] == "abc"
