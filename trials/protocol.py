"""Protocols: every setting of a task, from a TOML file or from a journal's header."""

# A task narrows the type of a section. That is safe, as protocols are frozen.
# pyright: reportIncompatibleVariableOverride=false

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from ..core.errors import InputError
from ..core.limits import MAX_POINTS
from ..core.plugins import Registry
from . import sections
from .common import completed_template
from .facts import TaskFacts
from .settings import SettingsSection, dotted, first_problem, overlay, read_toml, validate

PROTOCOL_VERSION = 2
MARGIN_OVER_CHANCE = 0.05  # of the lowest accuracy that thresholding may aim for
_TASK_NAME = r"^[a-z][a-z0-9]{0,31}$"  # it becomes a part of file names, and BIDS allows only letters and digits
_RESERVED_NAMES = ("rig", "exclusions", "other")  # two templates, and the task of another lab's trials
# Sessions that differ only in these are of one condition: wording, keys, length, and how the levels were searched for.
_INCIDENTAL: dict[str, Any] = {
    "version": True,
    "task": True,
    "about": True,
    "text": True,
    "keys": True,
    "counterbalance": True,
    "design": {"blocks", "practice_trials"},
    "stimulus": {"font", "text_size", "fixation_size"},
    "timing": {"double_press"},
    "thresholding": {"lowest", "highest", "max_trials", "precision", "tolerance", "break_every"},
}


class Protocol(SettingsSection):
    """The settings that every task has. A task's own protocol is a subclass, with a field for each further section.

    Attributes:
        facts: What readers need to know of the task. Where that depends on the settings, make it a property.
        template: Commented TOML with the defaults. It may leave out whatever common.toml has.
        version_1_defaults: What a protocol of version 1 meant where it was silent.
    """

    facts: ClassVar[TaskFacts]
    template: ClassVar[str]
    version_1_defaults: ClassVar[dict[str, Any]] = {}

    version: Literal[2]
    thresholding: sections.Thresholding
    timing: sections.TrialTiming
    feedback: sections.Feedback
    counterbalance: sections.Counterbalance
    task: str = Field(pattern=_TASK_NAME)
    design: sections.SessionDesign
    stimulus: sections.Stimulus
    text: sections.Text

    @property
    def is_built_in(self) -> bool:
        """Whether every howsure knows this task. The journals of any other carry its facts."""
        return self.task in BUILT_IN_TASKS

    @property
    def n_choices(self) -> int:
        return len(self.facts.choices)

    @property
    def n_ratings(self) -> int:
        """The number of points on the confidence scale."""
        raise NotImplementedError

    @property
    def level_name(self) -> str:
        """What sets the difficulty, such as "contrast"."""
        return self.facts.level_name

    @property
    def levels(self) -> dict[str, float]:
        """The level of each difficulty in practice, and in the main blocks where nothing replaces them."""
        pair = sections.LevelPair.model_validate(getattr(self, self.level_name, None))
        return {"easy": pair.easy, "difficult": pair.difficult}

    def trial_fields(self, level: float) -> dict[str, float]:
        """The fields of a `PlannedTrial` that put it at this level."""
        return {"own_level": level, "noise_level": 0.0}

    @property
    def image_set(self) -> str:
        """The name of the pictures, as journals and exports give it."""
        return self.facts.pictures

    def with_stand_in_pictures(self) -> Self:
        """The same protocol with pictures that need no download, for a dry run."""
        return self

    def with_paths_from(self, folder: Path) -> Self:
        """The same protocol with absolute paths, for a file that lies in this folder."""
        return self

    def shareable(self) -> dict[str, Any]:
        """The settings as they go into a journal and over LSL."""
        settings = self.model_dump(mode="json")
        if not self.is_built_in:
            settings["about"] = _About(facts=self.facts, n_ratings=self.n_ratings).model_dump(mode="json")
        return settings

    def conditions(self) -> dict[str, Any]:
        """The settings that could change what is measured, by dotted names such as "timing.stimulus"."""
        return dotted(self.model_dump(mode="json", exclude=_INCIDENTAL))

    @model_validator(mode="after")
    def _aim_above_chance(self) -> Self:
        lowest = 1 / self.n_choices + MARGIN_OVER_CHANCE
        if self.thresholding.difficult < lowest:
            raise ValueError(f"thresholding.difficult must be {lowest:g} or more, to stand clear of chance")
        return self

    @model_validator(mode="after")
    def _easy_is_easier(self) -> Self:
        name = self.level_name
        if not hasattr(self, name):
            raise ValueError(f"the task varies {name}, so it needs a section [{name}] with easy and difficult")
        excess = self.levels["easy"] - self.levels["difficult"]
        if self.facts.higher_is_easier and excess < 0:
            raise ValueError(f"{name}: easy must not have less {name} than difficult")
        if not self.facts.higher_is_easier and excess > 0:
            raise ValueError(f"{name}: easy must not have more {name} than difficult")
        return self

    @model_validator(mode="after")
    def _balance_each_block(self) -> Self:
        n_cells = self.n_choices * len(sections.DIFFICULTIES)
        if isinstance(self.design, sections.BlockDesign) and self.design.block_length % n_cells:
            raise ValueError(f"design.block_length must be a multiple of {n_cells}, to show each choice at both levels")
        return self


class ProtocolInTurn(Protocol):
    """The protocol of a task in which one key gives the choice, and then another the rating."""

    keys: sections.KeysInTurn
    text: sections.TextInTurn

    @property
    def n_ratings(self) -> int:
        return len(self.keys.confidence)

    @model_validator(mode="after")
    def _tell_the_keys(self) -> Self:
        if len(self.keys.choice) != self.n_choices:
            raise ValueError(f"keys.choice needs {self.n_choices} keys, one for each choice")
        names_the_ends = "{lowest}" in self.text.confidence and "{highest}" in self.text.confidence
        if self.counterbalance.keys and not names_the_ends:
            raise ValueError("with counterbalanced keys, text.confidence must hold {lowest} and {highest}")
        return self


class _About(SettingsSection):
    facts: TaskFacts
    n_ratings: int = Field(ge=2, le=MAX_POINTS)


class _AnyDesign(sections.SessionDesign):
    model_config = ConfigDict(extra="allow")


class _AnyStimulus(sections.Stimulus):
    model_config = ConfigDict(extra="allow")


class _AnyText(sections.Text):
    model_config = ConfigDict(extra="allow")


class StoredProtocol(Protocol):
    """A plug-in task's protocol, as its journal has it. The task's own settings are kept unchecked.

    It serves for fitting, exporting and following a session, so none of those needs the plug-in's file.
    """

    model_config = ConfigDict(extra="allow")

    design: _AnyDesign
    stimulus: _AnyStimulus
    text: _AnyText
    about: _About

    @property
    def facts(self) -> TaskFacts:
        return self.about.facts

    @property
    def n_ratings(self) -> int:
        return self.about.n_ratings


PROTOCOLS = Registry[type[Protocol]]("task")
BUILT_IN_TASKS: set[str] = set()


def register_protocol(name: str, protocol_type: type[Protocol], built_in: bool = False) -> None:
    """Make a task's protocol known by name. A plug-in calls `howsure.experiment.register_task`, which does this."""
    if not re.fullmatch(_TASK_NAME, name):
        raise InputError(f"{name!r} cannot name a task. Use up to 32 lower-case letters and digits, a letter first.")
    replaces_built_in = name in BUILT_IN_TASKS and PROTOCOLS[name] is not protocol_type
    if name in _RESERVED_NAMES or replaces_built_in:
        raise InputError(f"The name {name} is taken by howsure itself. Give your task another.")
    for attribute in ("facts", "template"):
        if not hasattr(protocol_type, attribute):
            raise InputError(f"{protocol_type.__name__} has no `{attribute}`. Set it in the class's body.")
    try:
        tomllib.loads(protocol_type.template)
    except ValueError as error:
        raise InputError(f"The template of {protocol_type.__name__} is not valid TOML: {error}. Correct it.") from None
    PROTOCOLS.add(name, protocol_type)
    if built_in:
        BUILT_IN_TASKS.add(name)


def built_in_facts(task: str | None) -> TaskFacts | None:
    """The facts of the built-in task with this name, or None if there is no such task."""
    if task is None or task not in BUILT_IN_TASKS:
        return None
    return PROTOCOLS[task].facts


def shows_mnist(task: str | None) -> bool:
    """Whether this is the name of a built-in task whose pictures the shipped RTNet can see."""
    facts = built_in_facts(task)
    return facts is not None and facts.shows_mnist


def protocol_template(task: str) -> str:
    """The whole commented TOML file of a task, with every default."""
    protocol_type = PROTOCOLS[task]
    text = completed_template(protocol_type.template, protocol_type.model_fields)
    stated = tomllib.loads(text).get("task")
    if stated:  # it may be that of the task which this one extends
        return text.replace(f'task = "{stated}"', f'task = "{task}"', 1)
    return f'version = {PROTOCOL_VERSION}\ntask = "{task}"\n{text}'


def load_protocol(name: str | Path) -> Protocol:
    """A task's protocol.

    Args:
        name: A task, such as "digits" or "faces", for its defaults. Or the path of a TOML file, whose settings
            replace the defaults of the task that it names.
    """
    if isinstance(name, str) and name in PROTOCOLS:
        return parse_protocol({"version": PROTOCOL_VERSION, "task": name}, f"The template of {name}")
    path = Path(name)
    if not path.is_file():
        raise InputError(
            f"There is no task or protocol file {name}. Give {', '.join(PROTOCOLS)} or the path of a TOML file."
        )
    return parse_protocol(read_toml(path), path).with_paths_from(path.resolve().parent)


def parse_protocol(settings: dict[str, Any], source: object) -> Protocol:
    """Check settings of any released version, over their task's defaults. `source` names them in messages."""
    task = settings.get("task")
    if not isinstance(task, str) or task not in PROTOCOLS:
        lines = " or ".join(f'task = "{name}"' for name in PROTOCOLS)
        raise InputError(
            f"{source} names no task that howsure knows. Put {lines} at its top, "
            "or load the plug-in that adds its task."
        )
    _refuse_newer(settings, source)
    protocol_type = PROTOCOLS[task]
    if settings.get("version") == 1:
        settings = overlay(protocol_type.version_1_defaults, settings) | {"version": 2}
    return validate(protocol_type, task, settings, source, tomllib.loads(protocol_template(task)))


def protocol_to_read(stored: dict[str, Any], source: object) -> Protocol:
    """The protocol in a journal's header. A plug-in's comes out the same whether or not its file is loaded."""
    if "about" not in stored or str(stored.get("task")) in BUILT_IN_TASKS:
        return parse_protocol(stored, source)
    _refuse_newer(stored, source)
    try:
        return StoredProtocol.model_validate(stored)
    except ValidationError as error:
        raise InputError(f"{source} is damaged ({first_problem(error, {})}). Use a copy of the journal.") from None


def protocol_to_run(stored: dict[str, Any], source: object) -> Protocol:
    """The protocol in a journal's header, as its task's own class. For a plug-in's, its file must be loaded."""
    settings = {name: value for name, value in stored.items() if name != "about"}
    return parse_protocol(settings, source)


def _refuse_newer(settings: dict[str, Any], source: object) -> None:
    version = settings.get("version")
    if isinstance(version, int) and version > PROTOCOL_VERSION:
        raise InputError(f"{source} is for a newer howsure. Upgrade howsure to use it.")


def protocol_labels(conditions: Sequence[Mapping[str, Any]]) -> list[str]:
    """Name each session's protocol by the settings in which the sessions differ, such as "timing.stimulus=0.3".

    Args:
        conditions: Each session's, from `Protocol.conditions`.

    Returns:
        A label for each session. If all are alike, each is "".
    """
    if not conditions:
        return []
    first = conditions[0]
    shared = [name for name in first if all(name in own for own in conditions)]
    differing = [name for name in shared if any(own[name] != first[name] for own in conditions)]
    return [" ".join(f"{name}={_plain(own[name])}" for name in differing) for own in conditions]


def _plain(value: Any) -> str:
    return "/".join(map(str, value)) if isinstance(value, list) else str(value)
