import ast
import os
import subprocess
import sys
import tomllib
from functools import cache
from graphlib import CycleError, TopologicalSorter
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
ONLY_IN = {
    "psychopy": "experiment",
    "torch": "model",
    "joblib": ("model/parallel", "model/observer"),  # the second uses only its hash
    "mne": "analysis/neural",
}
# The floors of analysis/, from the lowest. A folder may import only those before it.
FLOORS = [
    *("numerics", "inputs", "families", "strategies", "sdt", "stats", "rtnet", "individual", "verdicts"),
    *("pipeline", "report", "results", "observers", "neural", "planning", "paper", "live"),
]


def module_name(path):
    """Such as "analysis.sdt.metad". A package is named by its folder."""
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


SOURCES = {module_name(path): path for folder in MAY_IMPORT for path in sorted((ROOT / folder).rglob("*.py"))}


@cache
def import_statements(module):
    """Every one, also those inside functions and those for the type checker."""
    tree = ast.parse(SOURCES[module].read_text("utf-8"))
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def our_imports(module):
    """The modules of howsure that one of them names in its relative imports. The root package is ""."""
    package = ".".join(["howsure", *SOURCES[module].relative_to(ROOT).parent.parts])
    imported = set()
    for node in import_statements(module):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = resolve_name("." * node.level + (node.module or ""), package).removeprefix("howsure").lstrip(".")
            for alias in node.names:
                submodule = f"{base}.{alias.name}".lstrip(".")
                imported.add(submodule if submodule in SOURCES else base)
    return imported - {module}


def test_each_folder_imports_only_the_folders_that_it_may():
    forbidden = []
    for module in SOURCES:
        folder = module.partition(".")[0]
        for imported in our_imports(module):
            if imported.partition(".")[0] not in {folder, *MAY_IMPORT[folder]}:
                forbidden.append(f"{module} imports {imported or 'howsure'}")
    assert forbidden == []


def test_our_imports_are_relative_and_each_heavy_library_has_one_place():
    for module, path in SOURCES.items():
        for node in import_statements(module):
            if isinstance(node, ast.ImportFrom):
                names = [] if node.level else [node.module]
            else:
                names = [alias.name for alias in node.names]
            for name in names:
                library = name.partition(".")[0]
                assert library not in ("howsure", *MAY_IMPORT), path
                assert path.relative_to(ROOT).as_posix().startswith(ONLY_IN.get(library, "")), path


def floor_of(module):
    """The place of a module of analysis/ among the floors. The package's own front is above them all."""
    parts = module.split(".")
    return FLOORS.index(parts[1]) if len(parts) > 1 else len(FLOORS)


def test_analysis_has_only_its_floors():
    assert {module.split(".")[1] for module in SOURCES if module.startswith("analysis.")} == set(FLOORS)


def test_no_floor_of_analysis_imports_a_higher_one():
    upward = []
    for module in SOURCES:
        if module.startswith("analysis"):
            for imported in our_imports(module):
                if imported.startswith("analysis") and floor_of(imported) > floor_of(module):
                    upward.append(f"{module} imports {imported}")
    assert upward == []


def test_no_module_imports_itself_by_way_of_others():
    try:
        TopologicalSorter({module: our_imports(module) for module in SOURCES}).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_every_package_is_installed():
    found = (path.parent.relative_to(ROOT) for folder in MAY_IMPORT for path in (ROOT / folder).rglob("__init__.py"))
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {".".join(["howsure", *folder.parts]) for folder in found} | {"howsure"} == set(listed)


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
