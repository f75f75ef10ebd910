from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def pictures(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return sum("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws_what_its_stored_outputs_show(path, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_FRAMES", "1600")
    notebook = nbformat.read(path, 4)
    stored = pictures(notebook)
    assert pictures(NotebookClient(notebook).execute()) == stored > 0
