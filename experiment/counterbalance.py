"""Giving each new participant the keys and the block order that the study has had least."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError
from ..trials import Group, Protocol, Session, read_journal


def groups(protocol: Protocol) -> list[Group]:
    """The protocol's groups, in an order that keeps keys and blocks each in balance after every second participant."""
    reversals = [False, True] if protocol.counterbalance.keys else [False]
    instructions = protocol.design.instructions
    first_instructions = instructions if protocol.counterbalance.blocks and len(instructions) > 1 else [None]
    in_order = []
    for shift in range(len(first_instructions)):
        for number, keys_reversed in enumerate(reversals):
            first = first_instructions[(number + shift) % len(first_instructions)]
            in_order.append(Group(keys_reversed=keys_reversed, first_instruction=first))
    return in_order


def next_group(protocol: Protocol, journal: Path, simulated: bool) -> Group:
    """The participant's group at an earlier visit, or else the emptiest in the data folder.

    Those who never reached the main blocks only break ties, so whoever replaces them takes their place.

    Args:
        protocol: Of the new session.
        journal: Its path, which is DATA/PARTICIPANT/NAME.jsonl.
        simulated: Whether it is simulated. People and simulated observers are balanced apart.
    """
    candidates = groups(protocol)
    if len(candidates) == 1:
        return candidates[0]
    n_begun = Counter[Group]()
    n_tested = Counter[Group]()
    for folder in journal.parent.parent.glob("*/"):
        session = _first_session(folder, protocol.task, simulated)
        if session is None:
            continue
        group = _nearest(session.header.group, candidates)
        if folder == journal.parent:
            return group
        n_begun[group] += 1
        if any(trial.phase == "main" for trial in session.trials):
            n_tested[group] += 1
    return min(candidates, key=lambda group: (n_tested[group], n_begun[group]))


def _first_session(folder: Path, task: str, simulated: bool) -> Session | None:
    """One session of this task in a participant's folder."""
    for path in sorted(folder.glob(f"{task}*.jsonl")):
        with suppress(InputError, OSError):  # somebody else's damaged file must not hold up this session
            session = read_journal(path)
            is_simulated = session.header.observer is not None
            if session.header.settings.task == task and is_simulated == simulated:
                return session
    return None


def _nearest(theirs: Group, candidates: list[Group]) -> Group:
    """An earlier session may have had other things counterbalanced. Its keys matter most."""
    return max(candidates, key=lambda group: (group.keys_reversed == theirs.keys_reversed, group == theirs))
