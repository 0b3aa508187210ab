"""`howsure fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from .options import EnsembleFolder, Evidence, Lapse, Models, OneTask, Seed, Thresholds, parse_models, parse_thresholds


def fit(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Journals, XDF recordings, folders, or CSV files.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the tables, figures and report.")],
    models: Models = None,
    task: OneTask = None,
    exclusions: Annotated[str | None, Option(metavar="RULES", help="shekhar2025 applies that paper's rules.")] = None,
    column: Annotated[list[str] | None, Option(metavar="ROLE=NAME", help="A file's own name for a column.")] = None,
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
) -> None:
    """Fit the confidence models, and write tables and a report."""
    from ..analysis import Settings, analyse, read_dataset, write_result
    from ..analysis.output import prepare_folder
    from .terminal import print_result

    pairs = [pair.partition("=") for pair in column or []]
    if not all(name for *_, name in pairs):
        raise BadParameter("give ROLE=NAME, such as confidence=Conf.", param_hint="--column")
    settings = Settings(parse_models(models), exclusions, lapse, parse_thresholds(thresholds), evidence, ensemble, seed)
    dataset = read_dataset(paths, {role.strip().lower(): name for role, _, name in pairs}, task and task.value)
    prepare_folder(out)
    result = analyse(dataset, settings)
    report = write_result(result, out)
    print_result(result)
    print(f"Report: {report}")
