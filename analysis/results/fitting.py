"""From trials to a `Result`. `howsure fit` and `howsure.fit` are this one function."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.settings import refuse_unknown
from ...model import on_device
from ...model.parallel import workers
from ...trials.dataset import READING_OPTIONS, Data, Dataset, read_dataset
from ...trials.tables import saved_reading
from ..families import check_model_names
from ..inputs.settings import Settings
from ..pipeline.methods import methods
from ..pipeline.run import run_pipeline
from ..report.output import prepare_folder
from .columns import with_plain_dtypes
from .result import Result

_OWN_KEYWORDS = ("out", "save_reading", "verbose", "jobs", "scheduler", "device")


def fit(
    data: Data,
    models: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    out: Path | str | None = None,
    save_reading: Path | str | None = None,
    verbose: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    **options: Any,
) -> Result:
    """Measure metacognition, fit models of confidence, and say what the data support.

    The data have a row for each trial, with columns for the participant, the stimulus, the response (or whether it was
    correct) and the confidence rating. Columns for the RT and the difficulty are used if there are any. Usual names
    and codes are recognised, and anything doubtful is refused with its remedy.

    Example:
        result = howsure.fit(trials, models="sdt", by=["drug", "group"], columns={"confidence": "Conf"})

    Args:
        data: A DataFrame, which is not changed; or the path of a table, a journal, a recording or a folder of them;
            or a list of paths.
        models: A family such as "sdt", a model such as "GN", a list of either, or "none" for the measures alone.
            Without it, the models that suit the data are fitted.
        by: A column, or several to be crossed, whose levels are analysed apart and then compared.
        columns: The data's name for each role that they do not name in a usual way.
        out: A folder to save the result in. It is checked before the fit begins.
        save_reading: A file to save the reading options in, so that `reading=` can give them another time.
        verbose: Whether to print the notes on the data as they arise. `provenance["notes"]` has them anyway.
        jobs: How many cores to use, if not all.
        scheduler: The address of a Dask cluster to use in their place.
        device: "cuda" to simulate a network's evidence on a GPU.
        options: Any other field of `howsure.analysis.Settings`, such as `exclusions=` or `seed=`, and any option of
            `read_dataset`, such as `ratings=` or `select=`. They are the command's options, with _ in place of -.

    Returns:
        The tables, with their provenance.

    Raises:
        InputError: If a keyword, a value or the data cannot be used. The message has the cause and the remedy.
    """
    refuse_unknown(options, [*Settings.model_fields, *READING_OPTIONS, *_OWN_KEYWORDS])
    given_settings = {name: value for name, value in options.items() if name in Settings.model_fields}
    given_reading = {name: value for name, value in options.items() if name not in given_settings}
    reading = saved_reading.reading_of(columns=columns, by=by, **given_reading)
    settings = Settings(models=models, by=reading.by, **given_settings)
    check_model_names(settings)

    dataset = read_dataset(data, reading=reading)
    if save_reading is not None:
        saved_reading.save_reading(reading, Path(save_reading))
    if out is not None:
        prepare_folder(Path(out))
    if verbose:
        print(*dataset.notes, sep="\n")
    with ExitStack() as stack:
        # What is not given here is left as it is, since the caller may be inside `workers` or `on_device` already.
        if jobs is not None or scheduler is not None:
            stack.enter_context(workers(jobs, scheduler))
        if device is not None:
            stack.enter_context(on_device(device))
        result = analyse(dataset, settings)
    if verbose:
        for note in result.provenance["notes"][len(dataset.notes) :]:
            print(note)
    if out is not None:
        result.save(out)
    return result


def analyse(dataset: Dataset, settings: Settings | None = None) -> Result:
    """Apply the exclusions, describe the behaviour and fit the models. This is `fit`, for data that are read already.

    Args:
        dataset: From `read_dataset`.
        settings: Without them, the defaults apply.

    Returns:
        The tables, with their provenance.
    """
    if not isinstance(dataset, Dataset):
        raise InputError("analyse takes what read_dataset gives. For a DataFrame or a path, call howsure.fit.")
    tables, provenance = run_pipeline(dataset, settings or Settings())
    provenance["methods"] = methods(tables, provenance)
    # A result holds only what its files can, so that it is the same after `save` and `load`.
    plain_tables = {name: with_plain_dtypes(table) for name, table in tables.items()}
    plain_provenance = json.loads(json.dumps(provenance, default=str))
    return Result.of(plain_tables, plain_provenance)
