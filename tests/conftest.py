import sys

import pytest
import torch
from hydra.core.hydra_config import HydraConfig

from benchmarl_explore_cli import main


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no GPU")


@pytest.fixture(autouse=True)
def seeded_in_scratch(tmp_path, monkeypatch):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
    # Hydra closes every logging handler, and absl's would then close pytest's captured stderr.
    monkeypatch.setattr("logging.shutdown", lambda handlers=None: None)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a ``benchmarl`` command in this process. Gives its exit status and all that it said."""
    monkeypatch.setattr("sys.argv", [])
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Sweeps then stay in this process too.

    def call(*arguments):
        monkeypatch.setattr("benchmarl_explore.commands.jobs._stopping", False)
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        finally:
            HydraConfig.instance().cfg = None
        return status, "".join(capsys.readouterr())

    return call
