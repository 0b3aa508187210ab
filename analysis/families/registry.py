"""The families that there are, and which of their models a user has asked for."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ...core.advice import option
from ...core.errors import InputError
from ...core.plugins import Registry
from ...trials import built_in_facts
from ..inputs.settings import Settings
from .family import DataKind, FamilyText, ModelFamily, Tables

NO_MODELS = "none"
# Other questions in `verdicts`, whose rows a family's must not be taken for.
_RESERVED = (NO_MODELS, "strategy", "evidence_rule", "neural_rule")
_STORED_ATTRIBUTES = ("title", "model_noun", "heading", "shows_refit_settings")

FAMILIES: Registry[ModelFamily] = Registry("model family")
SomeFamily = TypeVar("SomeFamily", bound=ModelFamily)


def register_family(family_class: type[SomeFamily]) -> type[SomeFamily]:
    """Decorate a subclass of `ModelFamily`, so that every command finds it by its `name`."""
    name = family_class.name
    # The name becomes part of the names of files.
    if not re.fullmatch(r"\w[\w-]*", name) or name.casefold() in _RESERVED:
        raise InputError(
            f"{name!r} cannot name a model family. Give {family_class.__name__} a `name` of letters, digits and "
            f"underscores, other than {', '.join(_RESERVED)}."
        )
    FAMILIES.add(name, family_class())
    return family_class


def family_of(model: str) -> str:
    """Return the name of a model's family. Likelihoods are compared only within a family."""
    owners = [name for name, family in FAMILIES.items() if model in family.models()]
    if not owners:
        raise _unknown(model)
    if len(owners) > 1:
        raise InputError(f"The families {' and '.join(owners)} each have a model {model}. Give yours another name.")
    return owners[0]


def choose_models(
    settings: Settings, task: str, n_choices: int, shows_mnist: bool | None = None
) -> dict[str, tuple[str, ...]]:
    """Return the models to fit, by family: those that the settings name, or else those that suit the data.

    Args:
        settings: Their `models` may name models, whole families, or "none".
        task: The task's name.
        n_choices: The number of options, or 0 for trials that say only whether an answer was correct.
        shows_mnist: Whether each trial names an MNIST image. None takes that from the built-in task of this name.

    Raises:
        InputError: If a name is unknown, or a model cannot be fitted to such data.
    """
    if shows_mnist is None:
        facts = built_in_facts(task)
        shows_mnist = facts is not None and facts.shows_mnist
    kind = DataKind(task, n_choices, shows_mnist)
    models = _models_asked_for(settings, kind)
    if n_choices == 0:
        if models:
            raise InputError(
                "These trials say only whether each answer was correct, and the models need its stimulus and "
                f"response. Leave out {option('models')}."
            )
        return {}

    chosen: dict[str, tuple[str, ...]] = {}
    for model in models:
        name = family_of(model)
        chosen[name] = (*chosen.get(name, ()), model)
    for name in dict.fromkeys([*chosen, *FAMILIES]):
        FAMILIES[name].check_choice(chosen.get(name, ()), kind, settings)
    return chosen


def check_model_names(settings: Settings) -> None:
    """Refuse a name that is no model's and no family's. This needs no data, so it can come before a long read."""
    for name in settings.models or ():
        _look_up(name)


def stored_text(family: ModelFamily, tables: Tables, provenance: Mapping[str, Any]) -> dict[str, Any]:
    """Return a family's words for a finished result, as its entry under "families" in `result.json`."""
    stored = {attribute: getattr(family, attribute) for attribute in _STORED_ATTRIBUTES}
    stored["methods"] = family.methods(tables, provenance)
    stored["note"] = family.note(tables, provenance)
    return stored


def family_named(name: str, provenance: Mapping[str, Any] | None = None) -> FamilyText:
    """Return a family's words for a report. If its plug-in is not loaded, they are those that the result stored."""
    if name in FAMILIES:
        return FAMILIES[name]
    return _StoredFamily(name, (provenance or {}).get("families", {}).get(name, {}))


class _StoredFamily(FamilyText):
    """Stands in for a family that only a result knows of."""

    def __init__(self, name: str, stored: Mapping[str, Any]) -> None:
        self.name = name
        self.title = stored.get("title", name)
        self.model_noun = stored.get("model_noun", self.model_noun)
        self.heading = stored.get("heading", self.heading)
        self.shows_refit_settings = stored.get("shows_refit_settings", False)
        self._stored = stored

    def methods(self, tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
        return self._stored.get("methods") or super().methods(tables, provenance)

    def note(self, tables: Tables, provenance: Mapping[str, Any]) -> str:
        return self._stored.get("note", "")


def _in_order() -> list[ModelFamily]:
    return sorted(FAMILIES.values(), key=lambda family: family.position)


def _models_asked_for(settings: Settings, kind: DataKind) -> list[str]:
    """Each model once, in the order of asking."""
    asked: Sequence[ModelFamily | str | None]
    if settings.models is not None:
        asked = [_look_up(name) for name in settings.models]
    elif kind.n_choices > 0:
        asked = [family for family in _in_order() if family.fitted_unasked(kind, settings)]
    else:
        asked = []
    models = []
    for item in asked:
        if isinstance(item, ModelFamily):
            models += item.models_for(kind)
        elif item is not None:
            models.append(item)
    return list(dict.fromkeys(models))


def _look_up(typed: str) -> ModelFamily | str | None:
    """The family or the model's name that a user means, or None for no models.

    Case matters only where it tells a family from a model: "sdt" is the family, and "SDT" is one of its models.
    """
    typed = typed.strip()
    if typed in FAMILIES:
        return FAMILIES[typed]
    for family in _in_order():
        for model in family.models():
            if model.casefold() == typed.casefold():
                return model
    for name, family in FAMILIES.items():
        if name.casefold() == typed.casefold():
            return family
    if typed.casefold() == NO_MODELS:
        return None
    raise _unknown(typed)


def _unknown(typed: str) -> InputError:
    models = [model for family in _in_order() for model in family.models()]
    families = [family.name for family in _in_order()]
    return InputError(
        f"There is no strategy or model {typed!r}. Choose from: {', '.join(models)}; "
        f"or the sets {', '.join(families)} and {NO_MODELS}."
    )
