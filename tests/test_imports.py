import ast
import os
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "core": set(),
    "stimuli": {"core"},
    "trials": {"core"},
    "model": {"core", "stimuli"},
    "experiment": {"core", "stimuli", "trials"},
    "analysis": {"core", "model", "stimuli", "trials"},
    "cli": {"analysis", "core", "experiment", "model", "stimuli", "trials"},
}
ONLY_IN = {"psychopy": "experiment", "torch": "model", "joblib": "model/parallel", "mne": "analysis/neural"}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_each_folder_imports_only_what_it_may_and_relatively(folder):
    ours = set()
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(["howsure", *path.relative_to(ROOT).parent.parts])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = resolve_name("." * node.level + (node.module or ""), package)
                ours |= {f"{base}.{alias.name}".split(".")[1] for alias in node.names}
            elif isinstance(node, ast.Import | ast.ImportFrom):
                library = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
                assert library not in ("howsure", *MAY_IMPORT), path
                assert path.relative_to(ROOT).as_posix().startswith(ONLY_IN.get(library, "")), path
    assert ours - {folder} <= MAY_IMPORT[folder]


def test_every_package_is_installed():
    found = (path.parent.relative_to(ROOT) for folder in MAY_IMPORT for path in (ROOT / folder).rglob("__init__.py"))
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {".".join(["howsure", *folder.parts]) for folder in found} == set(listed)


@pytest.mark.parametrize(
    ("absent", "command", "extra"),
    [("mne", "decode x.fif --out x", "neural"), ("distributed", "plan faces --scheduler x --out x", "cluster")],
)
def test_a_missing_extra_is_named(absent, command, extra, tmp_path):
    program = f"import sys; sys.modules['{absent}'] = None; from howsure.cli import main; main()"
    run = subprocess.run(
        [sys.executable, "-c", program, *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert (run.returncode, f"[{extra}]" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("howsure.cli", {"numpy", "pydantic", "rich"}),
        ("howsure.cli.sessions", {"torch", "pandas", "psychopy", "howsure.analysis"}),
        ("howsure.analysis", {"torch", "psychopy", "pylsl", "mne", "joblib", "howsure.experiment"}),
    ],
)
def test_each_process_loads_only_what_it_needs(module, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-P", "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert module in loaded.split()
    assert not unwanted.intersection(loaded.split())


def test_without_torch_the_network_is_refused_and_the_advice_works(howsure, simulated_journal, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('No module named torch', name='torch')")
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    without_torch = {"PYTHONPATH": search_path, "HOWSURE_CACHE": str(tmp_path / "empty cache")}
    fit = "fit", simulated_journal, "--out", tmp_path / "results"
    message = howsure.refusal(*fit, **without_torch)
    assert "needs PyTorch" in message
    assert "--models sdt" in message
    howsure(*fit, "--models", "sdt", **without_torch)
    assert (tmp_path / "results" / "report.html").exists()
