import runpy
import sys
from pathlib import Path

import pytest

PATH = Path(__file__).parents[1] / "benchmarks" / "peer.py"
peer = runpy.run_path(str(PATH))
SCRIPT = """
import sys, time, wandb
wandb.init(mode="offline")
for frames, rate in enumerate(sys.argv[1:], 1):
    wandb.log({"env_step": 1000 * frames, "test_returned_won_episode": float(rate)}, step=frames)
time.sleep(600 * (float(rate) > 0.8))
"""


def race(*rates):
    Path("script.py").write_text(SCRIPT)
    command = [sys.executable, str(PATH), "--script", str(Path("script.py").resolve()), *rates]
    return peer["cells"](peer["race"](command, peer["peer_reports"], 0.8, 300), 0.8)


def test_a_run_is_stopped_at_the_target_or_else_gives_its_best_rate():
    assert race("0.1", "0.85")[3:] == ["85%", "2,000"]
    assert race("0.1", "0.5", "0.3")[1:] == ["not reached", "not reached", "50%", "3,000"]
    with pytest.raises(SystemExit, match="could not convert"):
        race("none")


def test_start_up_is_counted_apart():
    reports = [peer["Report"](*row) for row in ((12, 1, 0), (40, 2, 0.8), (50, 3, 0.9))]
    assert peer["cells"](reports, 0.8) == ["12", "28", "40", "80%", "2"]
