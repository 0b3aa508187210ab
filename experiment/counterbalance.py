"""Giving each new participant the keys and the block order that the study has had least."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError
from ..trials import Group, Protocol, read_journal


def groups(protocol: Protocol) -> list[Group]:
    """In an order that keeps keys and blocks each in balance after every second participant."""
    keys = [False, True] if protocol.counterbalance.keys else [False]
    instructions = protocol.design.instructions
    firsts = instructions if protocol.counterbalance.blocks and len(instructions) > 1 else [None]
    return [
        Group(keys_reversed=reverse, first_instruction=firsts[(k + shift) % len(firsts)])
        for shift in range(len(firsts))
        for k, reverse in enumerate(keys)
    ]


def next_group(protocol: Protocol, journal: Path, simulated: bool) -> Group:
    """The participant's group at an earlier visit, or else the emptiest in the data folder.

    Those who never reached the main blocks only break ties, so whoever replaces them takes their place.
    """
    candidates, begun, tested = groups(protocol), Counter[Group](), Counter[Group]()
    if len(candidates) == 1:
        return candidates[0]
    for folder in journal.parent.parent.glob("*/"):
        for path in sorted(folder.glob(f"{protocol.task}*.jsonl")):
            with suppress(InputError, OSError):  # somebody else's damaged file must not hold up this session
                session = read_journal(path)
                if (session.header.observer is not None) != simulated:
                    continue
                group = _nearest(session.header.group, candidates)
                if folder == journal.parent:
                    return group
                begun[group] += 1
                tested[group] += any(trial.phase == "main" for trial in session.trials)
                break
    return min(candidates, key=lambda group: (tested[group], begun[group]))


def _nearest(theirs: Group, candidates: list[Group]) -> Group:
    """An earlier session may have had other things counterbalanced. Its keys matter most."""
    return max(candidates, key=lambda group: (group.keys_reversed == theirs.keys_reversed, group == theirs))
