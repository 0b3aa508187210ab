"""The rating models by name: those for two choices, a lab's own among them, and those for any number of choices."""

from ...core.errors import InputError
from . import two_choice  # noqa: F401  # importing it registers the built-in models
from .model import RATING_MODELS, ModelProperties, RatingModel
from .n_choice import RULES, NChoiceRule, n_choice_model

N_CHOICE = "nchoice:"  # before the name of a strategy, this names its model for N choices


def model_names() -> list[str]:
    """Return the name of every rating model."""
    return [*RATING_MODELS, *_n_choice_names()]


def default_models(n_choices: int) -> tuple[str, ...]:
    """Return the rating models that are fitted to a task with this many choices, unless others are named."""
    suited = list(RATING_MODELS) if n_choices == 2 else _n_choice_names()
    return tuple(name for name in suited if properties_of(name).by_default)


def registered_name(name: str) -> str:
    """Return a model's name as it is registered, from a name in any case. An unknown one raises an InputError."""
    for known in model_names():
        if known.casefold() == str(name).strip().casefold():
            return known
    raise InputError(f"There is no model {name!r}. The models are: {', '.join(model_names())}.")


def properties_of(name: str) -> ModelProperties:
    """Return what the model of this name declares about itself."""
    name = registered_name(name)
    rule = n_choice_rule(name)
    return RATING_MODELS[name].properties if rule is None else rule.properties


def identity(name: str, n_choices: int, several_levels: bool) -> str:
    """Return one name for all those that are the same model in a design.

    Args:
        name: A model's.
        n_choices: The number of options on a trial.
        several_levels: Whether anyone had more than one level of difficulty.
    """
    properties = properties_of(name)
    same = properties.same_as
    if not several_levels:
        same = same or properties.same_with_one_level
    if n_choices == 2:
        same = same or properties.same_with_two_choices
    if same is None:
        return registered_name(name)
    return identity(same, n_choices, several_levels)


def n_choice_rule(name: str) -> NChoiceRule | None:
    """Return the rule of an N-choice model, from its registered name, or None for a two-choice model."""
    return RULES[name.removeprefix(N_CHOICE)] if name.startswith(N_CHOICE) else None


def reads_posterior(name: str) -> bool:
    """Return whether the model of this registered name depends on the d that the observer expects."""
    rule = n_choice_rule(name)
    return rule is not None and rule.reads_posterior


def model_for(name: str, n_choices: int, expected_d: float = 1.0) -> RatingModel:
    """Return the model of a registered name, for a task with this many choices and an observer who expects this d."""
    if n_choice_rule(name) is not None:
        return n_choice_model(name.removeprefix(N_CHOICE), n_choices, expected_d)
    if n_choices != 2:
        raise InputError(
            f"{name} is for two choices, and there are {n_choices}. Choose from: {', '.join(_n_choice_names())}."
        )
    return RATING_MODELS[name]


def _n_choice_names() -> list[str]:
    return [N_CHOICE + rule for rule in RULES]
