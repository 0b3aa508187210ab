"""howsure runs confidence experiments and models them.

    result = howsure.fit(frame_or_path, by="drug")
    result.group                                # a DataFrame, as in group.csv
    result.plot("fit", participant="007")
    result.save("results")
    howsure.load("results")

These names are imported when they are first used, so that the command and the task start without the analysis.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.results import Result, counts, fit, load
    from .analysis.sdt import meta_d
    from .core.errors import InputError
    from .trials.dataset import read_trials

__version__: str
__all__ = ["InputError", "Result", "__version__", "counts", "fit", "load", "meta_d", "read_trials"]

_MODULES = {
    "InputError": ".core.errors",
    "Result": ".analysis.results",
    "counts": ".analysis.results",
    "fit": ".analysis.results",
    "load": ".analysis.results",
    "meta_d": ".analysis.sdt",
    "read_trials": ".trials.dataset",
}

if not TYPE_CHECKING:  # or a type checker would accept any name at all

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version(__name__)
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
