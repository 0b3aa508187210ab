"""A session's plan: made afresh, or made again from its journal."""

import secrets
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.advice import option
from ..core.errors import InputError
from ..stimuli import ImageSet, fingerprint
from ..trials import Group, Header, Journal, PlannedTrial, Protocol, ReusedLevels, images_path, read_journal
from ..trials.protocol import protocol_to_run
from ..trials.records import now
from ..trials.settings import dotted
from .counterbalance import groups, next_group
from .tasks import TASKS, Task

_NO_BEARING_ON_THRESHOLDS = {"font", "text_size", "fixation_size", "images"}  # the pictures go by their checksum
_N_REBUILT = 10  # pictures of a plug-in's session that are drawn again and compared before it resumes


class NoPictures(InputError):
    """The task's pictures cannot be had."""


@dataclass(frozen=True)
class SessionPlan:
    """Everything that is fixed before a session's first trial."""

    header: Header
    task: Task
    trials: list[PlannedTrial]  # of practice and the main blocks, at the protocol's levels


@dataclass(frozen=True)
class Booking:
    """Who is to be tested, and how."""

    participant: str
    visit: int = 1
    seed: int | None = None
    group: int | None = None  # from 1, in place of the emptiest
    levels_from: Path | None = None
    simulated: bool = False


def open_plan(journal: Journal, protocol: Protocol, booking: Booking, resume: bool, by_name: bool) -> SessionPlan:
    """The plan of a new session, or with `resume` that of the journal's.

    Args:
        journal: The session's, opened.
        protocol: The one that was asked for.
        booking: Who is to be tested, and how.
        resume: Whether to go on with an unfinished session.
        by_name: Whether only the task was named, and no protocol file. A session then resumes with whatever protocol
            it stored, and a simulation may use stand-in pictures.
    """
    if resume and journal.earlier:
        return resumed_plan(journal, journal.earlier.header, None if by_name else protocol, booking)
    if resume and not journal.existed:
        raise InputError(
            f"There is no session to resume at {journal.path}. "
            f"Check the ID, {option('data')} and {option('visit')}, or leave out {option('resume')}."
        )
    try:
        return new_plan(journal, protocol, booking)
    except NoPictures:
        stand_in = protocol.with_stand_in_pictures()
        if not (booking.simulated and by_name) or stand_in == protocol:
            raise
        print("The photographs cannot be had, so this simulation uses drawings. A person's session would be refused.")
        return new_plan(journal, stand_in, booking)


def new_plan(journal: Journal, protocol: Protocol, booking: Booking) -> SessionPlan:
    """The plan of a session that has not begun. Its pictures, if it has any to keep, are stored beside the journal."""
    if journal.earlier:
        raise InputError(
            f"{journal.path} already holds a session. Go on with it with {option('resume')}, or use another ID. "
            f"For the same person's next session, add {option('visit', booking.visit + 1)}."
        )
    seed = secrets.randbits(31) if booking.seed is None else booking.seed
    group = _group(journal, protocol, booking)
    images = prepare_images(protocol)
    if images is not None:
        # With its own copy, a session can be resumed and rebuilt whatever becomes of the originals.
        journal.store_images(images.to_bytes())
    task = TASKS[protocol.task](protocol, group, images)
    trials = task.plan(seed)
    _check_picture(task, trials[0])
    header = Header(
        record=0,
        session=uuid.uuid4().hex[:12],
        participant=booking.participant,
        visit=booking.visit,
        created=now(),
        seed=seed,
        protocol=protocol.shareable(),
        group=group,
        image_set=protocol.image_set,
        image_set_sha256=None if images is None else images.sha256,
        images=sorted({trial.image for trial in trials if trial.phase == "main"}),
        practice_images=sorted({trial.image for trial in trials if trial.phase == "practice"}),
        n_trials=trials[-1].trial,
        block_length=protocol.design.block_length,
        observer=None,
    )
    if booking.levels_from:
        reused = _earlier_levels(booking.levels_from, header, booking.simulated)
        header = header.model_copy(update={"reused": reused})
    return SessionPlan(header, task, trials)


def resumed_plan(journal: Journal, header: Header, protocol: Protocol | None, booking: Booking) -> SessionPlan:
    """The journal's own plan. A protocol that is given must be the one with which it began."""
    stored = protocol_to_run(header.protocol, f"The protocol of session {header.session}")
    changed = _differences(protocol.shareable(), stored.shareable()) if protocol else []
    if changed:
        raise InputError(
            f"{journal.path} began with another protocol or seed ({', '.join(changed[:5])} changed). To go on with "
            f"the protocol that it stored, put {stored.task} in place of the file's name."
        )
    if booking.seed not in (None, header.seed):
        raise InputError(f"{journal.path} began with another protocol or seed. Leave out {option('seed')}.")
    if booking.levels_from and not header.reused:
        raise InputError(
            f"{journal.path} began without {option('levels_from')}. "
            f"Leave it out, or start again with {option('visit')}."
        )
    if booking.group and _group(journal, stored, booking) != header.group:
        raise InputError(f"{journal.path} began in another counterbalancing group. Leave out {option('group')}.")
    if (header.observer is not None) != booking.simulated:
        who = "a simulated observer" if header.observer else "a person"
        raise InputError(f"{journal.path} began with {who}. Resume it with the same options.")
    images = _stored_images(journal, header, protocol or stored)
    task = TASKS[stored.task](stored, header.group, images)
    plan = SessionPlan(header, task, task.plan(header.seed))
    if journal.earlier and not stored.is_built_in:
        _check_unchanged(plan, journal)
    return plan


def prepare_images(protocol: Protocol) -> ImageSet | None:
    """The pictures that a session of this protocol keeps, if any. Raises NoPictures if they cannot be had."""
    try:
        return TASKS[protocol.task].prepare_images(protocol)
    except OSError as error:
        raise NoPictures(str(error)) from None


def example_session(protocol: Protocol) -> list[PlannedTrial]:
    """The trials of one session, for planning a study. There are none for a task that must first prepare pictures."""
    if protocol.facts.pictures == "stored":
        return []
    return TASKS[protocol.task](protocol, Group()).plan(seed=0)


def _check_picture(task: Task, trial: PlannedTrial) -> None:
    """A simulation without a window would not notice a picture that no window can show."""
    pixels = np.asarray(task.pixels(trial))
    if pixels.dtype != np.uint8 or pixels.ndim != 2 or pixels.shape[0] != pixels.shape[1]:
        raise InputError(
            f"{type(task).__name__}.pixels gave {pixels.dtype} of shape {pixels.shape}. "
            "Make it return a square array of uint8, from 0 for black to 255 for white."
        )


def _check_unchanged(plan: SessionPlan, journal: Journal) -> None:
    """A plug-in's file can be edited in mid-session, and the rest of the session would then be of another task."""
    assert journal.earlier is not None
    planned = {(trial.phase, trial.trial): trial for trial in plan.trials}
    shown = journal.earlier.trials
    same_order = all(
        (trial.phase, trial.trial) in planned and planned[trial.phase, trial.trial].stimulus == trial.stimulus
        for trial in shown
        if trial.phase != "thresholding"
    )
    same_pictures = all(fingerprint(plan.task.pixels(trial)) == trial.fingerprint for trial in shown[-_N_REBUILT:])
    if not (same_order and same_pictures):
        raise InputError(
            f"The task {plan.task.protocol.task} no longer gives the trials that {journal.path} holds. Use the "
            "plug-in's file as it was when the session began. It must take all randomness from the seeds it is given."
        )


def _stored_images(journal: Journal, header: Header, protocol: Protocol) -> ImageSet | None:
    """The session's copy, or the originals where only the journal was moved."""
    if header.image_set_sha256 is None:
        return None
    path = images_path(journal.path)
    # A journal does not say where a lab's own pictures are. Only a protocol file that is given again does.
    source_is_unknown = protocol.model_dump()["stimulus"].get("images") == "own"
    images = ImageSet.load(path) if path.exists() or source_is_unknown else prepare_images(protocol)
    if images is None or images.sha256 != header.image_set_sha256:
        raise InputError(f"These are not the pictures with which {journal.path} began. Put its own {path.name} back.")
    return images


def _group(journal: Journal, protocol: Protocol, booking: Booking) -> Group:
    """The counterbalancing group that was asked for, or else the one that the study needs most."""
    candidates = groups(protocol)
    if booking.group:
        if booking.group > len(candidates):
            raise InputError(
                f"This protocol's groups run from 1 to {len(candidates)}. Give one of them to {option('group')}."
            )
        return candidates[booking.group - 1]
    if booking.seed is not None:
        # A seed that is given fixes the block order, so only the keys are left to balance.
        only_keys = protocol.counterbalance.model_copy(update={"blocks": False})
        protocol = protocol.model_copy(update={"counterbalance": only_keys})
    return next_group(protocol, journal.path, booking.simulated)


def _earlier_levels(path: Path, header: Header, simulated: bool) -> ReusedLevels:
    """The levels of the session at `path`, which is a journal or a participant's folder, if they suit this one."""
    earlier = read_journal(path / f"{header.settings.task}.jsonl" if path.is_dir() else path)
    levels = earlier.levels
    if levels is None:
        raise InputError(
            f"{path} has no levels yet. Finish its thresholding with {option('resume')}, or name another session."
        )
    if earlier.header.observer and not simulated:
        raise InputError(f"{path} is a simulated session, so its levels suit no person. Name another.")
    changed = _differences(_visibility(header), _visibility(earlier.header))
    if changed:
        raise InputError(
            f"{path} differs in {', '.join(changed)}, so its levels would not give the same accuracy. "
            f"Use the same protocol, or leave out {option('levels_from')}."
        )
    return ReusedLevels(session=earlier.header.session, levels=levels)


def _visibility(header: Header) -> dict[str, Any]:
    """The settings on which a threshold depends. Any in a section that only this task has may be among them."""
    protocol = header.settings
    usual_sections = {*Protocol.model_fields, "keys", "about", protocol.level_name}
    return {
        **protocol.model_dump(exclude=usual_sections),
        "task": protocol.task,
        "pictures": header.image_set_sha256,
        "timing": {"stimulus": protocol.timing.stimulus},
        "stimulus": protocol.stimulus.model_dump(exclude=_NO_BEARING_ON_THRESHOLDS),
    }


def _differences(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """The dotted names of the settings in `first` that have another value in `second`."""
    theirs = dotted(second)
    return [name for name, value in dotted(first).items() if value != theirs.get(name)]
