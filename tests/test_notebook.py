"""The manual's notebook, run cell by cell."""

import json
from importlib.util import find_spec
from pathlib import Path

from howsure.analysis.sdt import RATING_MODELS
from howsure.model.parallel import workers

NOTEBOOK = Path(__file__).parents[1] / "docs" / "notebook.ipynb"


def test_the_notebook_goes_from_a_frame_to_a_model_of_ones_own(tmp_path, monkeypatch):
    notebook = json.loads(NOTEBOOK.read_text("utf-8"))
    if find_spec("nbformat"):
        import nbformat

        nbformat.validate(notebook)
    monkeypatch.chdir(tmp_path)
    names = {}
    with RATING_MODELS.restored(), workers(1):
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)

    m_ratios = names["m_ratios"].set_index("session_type")
    assert m_ratios.loc["drug", "ci_high"] < m_ratios.loc["placebo", "ci_low"]
    delta_aic = names["compared"].comparison.set_index("model")["delta_aic"]
    assert delta_aic["SDT"] > delta_aic["GN"] + 2
    assert 0.2 < names["mine"]["carelessness"].mean() < 0.6
    assert "Careless carelessness" in set(names["with_mine"].group["measure"])
    assert "Careless" in (tmp_path / "results" / "report.html").read_text("utf-8")
