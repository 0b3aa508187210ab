"""The order of a session's trials, fixed in advance by its protocol and seed."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from ..stimuli import DIGITS, choose_images, task_digits
from ..trials import DIFFICULTIES, DigitProtocol, FaceProtocol, PlannedTrial, Protocol

SPARE_IMAGES = 25  # of each digit, for thresholding

Shown = tuple[int, str]  # an image and its difficulty
Item = TypeVar("Item")
Images = Mapping[int, Sequence[int]]  # by stimulus


def plan_digits(protocol: DigitProtocol, seed: int, first_instruction: str | None = None) -> list[PlannedTrial]:
    """Practice, then the main blocks, at the protocol's levels.

    Each image belongs to one condition, the same for everyone. The seed decides the order and the fixation times.
    Unfinished sessions are resumed from this function, so its output for a seed must never change.
    """
    design, rng = protocol.design, random.Random(seed)
    conditions: list[tuple[str, str]] = list(itertools.product(design.instructions, DIFFICULTIES))
    n_main, n_used = _images_of_each_digit(protocol)
    chosen = choose_images(n_used, design.image_seed)
    images = {c: chosen[:, k : n_main : len(conditions)].ravel().tolist() for k, c in enumerate(conditions)}

    def blocks(instruction: str) -> Iterator[tuple[str, int, list[Shown]]]:
        half = design.block_length // len(DIFFICULTIES)
        for repeat in range(design.showings):
            pools = {d: rng.sample(images[instruction, d], len(images[instruction, d])) for d in DIFFICULTIES}
            for start in range(0, design.images_per_digit * len(DIGITS), half):
                yield (instruction, repeat, [(image, d) for d in pools for image in pools[d][start : start + half]])

    spare = chosen[:, n_main:].T.ravel()[: design.practice_trials].tolist()
    practice = "accuracy", 0, list(zip(rng.sample(spare, len(spare)), itertools.cycle(DIFFICULTIES)))
    order = _instruction_order(protocol, rng, first_instruction)
    main = itertools.chain.from_iterable(zip(*map(blocks, order), strict=True))
    numbers = {"practice": itertools.count(1), "main": itertools.count(1)}
    trials = []
    for block, (instruction, repeat, shown) in enumerate([practice, *main]):
        phase = "main" if block else "practice"
        trials += [
            PlannedTrial(
                phase=phase,
                trial=next(numbers[phase]),
                block=block,
                instruction=instruction,
                difficulty=difficulty,
                stimulus=int(task_digits(image).labels),
                image=image,
                repeat=repeat,
                noise_level=protocol.levels[difficulty],
                noise_seed=design.image_seed,
                fixation=_fixation(protocol, rng),
            )
            for image, difficulty in rng.sample(shown, len(shown))
        ]
    return trials


def spare_digits(protocol: DigitProtocol) -> Images:
    """Images that neither practice nor the main blocks show."""
    _, n_used = _images_of_each_digit(protocol)
    spare = choose_images(n_used + SPARE_IMAGES, protocol.design.image_seed)[:, n_used:]
    return dict(zip(DIGITS, spare.tolist(), strict=True))


def plan_faces(
    protocol: FaceProtocol, images: Images, seed: int, first_instruction: str | None = None
) -> list[PlannedTrial]:
    """Each block has both categories equally often at both contrasts. Every trial has noise of its own."""
    design, rng = protocol.design, random.Random(seed)
    cells = list(itertools.product(DIFFICULTIES, images))
    decks = {(phase, *cell): _deal(images[cell[1]], rng) for phase in ("practice", "main") for cell in cells}
    instructions = itertools.cycle(_instruction_order(protocol, rng, first_instruction))
    numbers = {"practice": itertools.count(1), "main": itertools.count(1)}
    showings = {image: itertools.count() for group in images.values() for image in group}
    trials = []
    for block, length in enumerate([design.practice_trials, *[design.block_length] * design.blocks]):
        phase, instruction = ("main", next(instructions)) if block else ("practice", "accuracy")
        trials += [
            PlannedTrial(
                phase=phase,
                trial=next(numbers[phase]),
                block=block,
                instruction=instruction,
                difficulty=difficulty,
                stimulus=stimulus,
                image=(image := next(decks[phase, difficulty, stimulus])),
                repeat=next(showings[image]) if block else 0,
                contrast=protocol.levels[difficulty],
                noise_level=protocol.stimulus.noise,
                noise_seed=rng.getrandbits(31),
                fixation=_fixation(protocol, rng),
            )
            for difficulty, stimulus in rng.sample(list(itertools.islice(itertools.cycle(cells), length)), length)
        ]
    return trials


def thresholding_trials(protocol: Protocol, images: Images, seed: int) -> Iterator[PlannedTrial]:
    """An endless supply. The staircase gives each its difficulty and its level."""
    rng = random.Random(f"thresholding {seed}")
    contrast, noise = (0, protocol.stimulus.noise) if isinstance(protocol, FaceProtocol) else (None, 0)
    decks = {stimulus: _deal(group, rng) for stimulus, group in images.items()}
    showings = {image: itertools.count() for group in images.values() for image in group}
    for number, stimulus in enumerate(_deal(list(images) * (40 // len(images)), rng), 1):
        yield PlannedTrial(
            phase="thresholding",
            trial=number,
            block=0,
            instruction="accuracy",
            difficulty="easy",
            stimulus=stimulus,
            image=(image := next(decks[stimulus])),
            repeat=next(showings[image]),
            contrast=contrast,
            noise_level=noise,
            noise_seed=rng.getrandbits(31),
            fixation=_fixation(protocol, rng),
        )


def _images_of_each_digit(protocol: DigitProtocol) -> tuple[int, int]:
    """In the main blocks, and with practice too."""
    design = protocol.design
    n_main = design.images_per_digit * len(design.instructions) * len(DIFFICULTIES)
    return n_main, n_main + math.ceil(design.practice_trials / len(DIGITS))


def _instruction_order(protocol: Protocol, rng: random.Random, first: str | None) -> list[str]:
    instructions: Sequence[str] = protocol.design.instructions
    return sorted(rng.sample(instructions, len(instructions)), key=lambda instruction: instruction != first)


def _fixation(protocol: Protocol, rng: random.Random) -> float:
    return round(rng.uniform(*protocol.timing.fixation), 3)


def _deal(items: Sequence[Item], rng: random.Random) -> Iterator[Item]:
    """All the items in random order, again and again."""
    while True:
        yield from rng.sample(items, len(items))
