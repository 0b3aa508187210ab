"""A session's plan: made afresh, or made again from its journal."""

import secrets
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..stimuli import HAXBY, ImageSet
from ..trials import (
    DigitProtocol,
    FaceProtocol,
    Group,
    Header,
    Journal,
    PlannedTrial,
    Protocol,
    ReusedLevels,
    images_path,
    read_journal,
)
from ..trials.records import now
from .counterbalance import groups, next_group
from .tasks import DigitTask, FaceTask, Task


class NoPictures(InputError):
    """The face/house pictures cannot be had."""


@dataclass(frozen=True)
class Plan:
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


def new_plan(journal: Journal, protocol: Protocol, booking: Booking) -> Plan:
    if journal.earlier:
        raise InputError(
            f"{journal.path} already holds a session. Go on with it with --resume, or use another ID. "
            f"For the same person's next session, add --visit {booking.visit + 1}."
        )
    seed = secrets.randbits(31) if booking.seed is None else booking.seed
    group, image_set = _group(journal, protocol, booking), {}
    if isinstance(protocol, FaceProtocol):
        images = prepare_images(protocol)
        # With its own copy, a session can be resumed and rebuilt whatever becomes of the originals.
        journal.store_images(images.to_bytes())
        image_set = {"image_set": protocol.shareable()["stimulus"]["images"], "image_set_sha256": images.sha256}
        task: Task = FaceTask(protocol, group, images)
    else:
        task = DigitTask(protocol, group)
    trials = task.plan(seed)
    header = Header.model_validate(
        {
            "record": 0,
            "session": uuid.uuid4().hex[:12],
            "participant": booking.participant,
            "visit": booking.visit,
            "created": now(),
            "seed": seed,
            "protocol": protocol.shareable(),
            "group": group,
            "images": sorted({trial.image for trial in trials if trial.phase == "main"}),
            "practice_images": sorted({trial.image for trial in trials if trial.phase == "practice"}),
            "n_trials": trials[-1].trial,
            "block_length": protocol.design.block_length,
            "observer": None,
            **image_set,
        }
    )
    if booking.levels_from:
        header = header.model_copy(update={"reused": _earlier_levels(booking.levels_from, header, booking.simulated)})
    return Plan(header, task, trials)


def resumed_plan(journal: Journal, header: Header, protocol: Protocol | None, booking: Booking) -> Plan:
    """The journal's own plan. A protocol that is given must be the one with which it began."""
    stored = header.settings
    if protocol and (changed := _differences(protocol.shareable(), stored.model_dump(mode="json"))):
        raise InputError(
            f"{journal.path} began with another protocol or seed ({', '.join(changed[:5])} changed). To go on with "
            f"the protocol that it stored, put {stored.task} in place of the file's name."
        )
    if booking.seed not in (None, header.seed):
        raise InputError(f"{journal.path} began with another protocol or seed. Leave out --seed.")
    if booking.levels_from and not header.reused:
        raise InputError(f"{journal.path} began without --levels-from. Leave it out, or start again with --visit.")
    if booking.group and _group(journal, stored, booking) != header.group:
        raise InputError(f"{journal.path} began in another counterbalancing group. Leave out --group.")
    if (header.observer is not None) != booking.simulated:
        who = "a simulated observer" if header.observer else "a person"
        raise InputError(f"{journal.path} began with {who}. Resume it with the same options.")
    if isinstance(stored, DigitProtocol):
        task: Task = DigitTask(stored, header.group)
    else:
        task = FaceTask(stored, header.group, _stored_images(journal, header, protocol or stored))
    return Plan(header, task, task.plan(header.seed))


def prepare_images(protocol: FaceProtocol) -> ImageSet:
    try:
        return ImageSet.prepare(protocol.stimulus.images)
    except OSError as error:
        hint = ' For a dry run, a protocol can set stimulus.images = "drawn".' * (protocol.stimulus.images == HAXBY)
        raise NoPictures(f"{error}{hint}") from None


def _stored_images(journal: Journal, header: Header, protocol: Protocol) -> ImageSet:
    """The session's copy, or the originals where only the journal was moved."""
    path = images_path(journal.path)
    source = protocol.stimulus.images if isinstance(protocol, FaceProtocol) else "own"
    images = ImageSet.load(path) if path.exists() or source == "own" else ImageSet.prepare(source)
    if images.sha256 != header.image_set_sha256:
        raise InputError(f"These are not the pictures with which {journal.path} began. Put its own {path.name} back.")
    return images


def _group(journal: Journal, protocol: Protocol, booking: Booking) -> Group:
    candidates = groups(protocol)
    if booking.group:
        if booking.group > len(candidates):
            raise InputError(f"This protocol's groups run from 1 to {len(candidates)}. Give one of them to --group.")
        return candidates[booking.group - 1]
    if booking.seed is None:
        return next_group(protocol, journal.path, booking.simulated)
    # A seed that is given fixes the block order, so only the keys are left to balance.
    only_keys = protocol.counterbalance.model_copy(update={"blocks": False})
    return next_group(protocol.model_copy(update={"counterbalance": only_keys}), journal.path, booking.simulated)


def _earlier_levels(path: Path, header: Header, simulated: bool) -> ReusedLevels:
    earlier = read_journal(path / f"{header.settings.task}.jsonl" if path.is_dir() else path)
    if (levels := earlier.levels) is None:
        raise InputError(f"{path} has no levels yet. Finish its thresholding with --resume, or name another session.")
    if earlier.header.observer and not simulated:
        raise InputError(f"{path} is a simulated session, so its levels suit no person. Name another.")
    if changed := _differences(_visibility(header), _visibility(earlier.header)):
        raise InputError(
            f"{path} differs in {', '.join(changed)}, so its levels would not give the same accuracy. "
            "Use the same protocol, or leave out --levels-from."
        )
    return ReusedLevels(session=earlier.header.session, levels=levels)


def _visibility(header: Header) -> dict[str, Any]:
    """The settings on which a threshold depends."""
    protocol = header.settings
    return {
        "task": protocol.task,
        "pictures": header.image_set_sha256,
        "timing": {"stimulus": protocol.timing.stimulus},
        "stimulus": protocol.stimulus.model_dump(include={"size", "height", "noise"}),
    }


def _differences(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    changed = []
    for name, value in first.items():
        if isinstance(value, dict):
            changed += [f"{name}.{key}" for key in _differences(value, second.get(name, {}))]
        elif value != second.get(name):
            changed.append(name)
    return changed
