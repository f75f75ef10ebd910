import pytest
import torch


@pytest.fixture(autouse=True)
def seeded_in_scratch(tmp_path, monkeypatch):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
