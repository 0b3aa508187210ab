"""The report's first and last sections: the answers, and how they were reached."""

from typing import Any

from ..fit_tables import FitTables
from ..section import MAX_ROWS_SHOWN, Section, register_section
from ..templates import FOLDER

MAX_UNFITTED_OPEN = 10  # a longer list of people without a fit starts folded


def sample_sentence(result: FitTables) -> str:
    """Say how many people and trials a result rests on."""
    everyone = result.participants
    included = everyone[everyone["included"]]
    return (
        f"{included['participant'].nunique():,} of {everyone['participant'].nunique():,} participants included, "
        f"with {included['n_trials'].sum():,} trials."
    )


def _overview(result: FitTables) -> dict[str, Any]:
    observers = [source.get("observer") or {} for source in result.provenance["inputs"]]
    true_strategies = dict.fromkeys(observer["strategy"] for observer in observers if observer.get("strategy"))
    unfitted = list(result.unfitted.items())
    return {
        "simulated": result.provenance["simulated"],
        "true_strategies": ", ".join(true_strategies),
        "sample": sample_sentence(result),
        "by": result.factors,
        "answers": result.verdict.splitlines(),
        "unfitted": unfitted[:MAX_ROWS_SHOWN],
        "n_unfitted": len(unfitted),
        "unfitted_are_few": len(unfitted) <= MAX_UNFITTED_OPEN,
    }


def _method(result: FitTables) -> dict[str, Any]:
    provenance = result.provenance
    choices = provenance["scales"].get("", {}).get("choices")  # absent if the levels of `by` are coded apart
    return {
        "methods": provenance["methods"],
        "notes": provenance["notes"],
        "version": provenance["software"]["howsure"],
        "has_criterion": result.participants["criterion"].notna().any(),
        "first_stimulus": choices[0] if choices else "",
        "used_a_network": result.matching is not None or result.shared is not None,
    }


register_section(
    Section(name="overview", template=FOLDER / "overview.html", values=_overview, scope="result", position=10)
)
register_section(Section(name="method", template=FOLDER / "method.html", values=_method, scope="result", position=110))
