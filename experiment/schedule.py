"""The order of a session's trials, fixed in advance by its protocol and seed.

Unfinished sessions are resumed from these functions, so their output for a seed must never change. That holds for the
order in which they draw random numbers too.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ..stimuli import DIGITS, choose_images, task_digits
from ..trials import DIFFICULTIES, BlockDesign, DigitProtocol, PlannedTrial, Protocol

SPARE_IMAGES = 25  # of each digit, for thresholding
BALANCED_RUN = 40  # thresholding shows every stimulus equally often in each run of about this many trials

Item = TypeVar("Item")
Images = Mapping[int, Sequence[int]]  # the numbers of each stimulus's pictures


class _DigitBlock(NamedTuple):
    instruction: str
    repeat: int  # 0 where its images are shown for the first time
    shown: list[tuple[int, str]]  # each image with its difficulty


def plan_digits(protocol: DigitProtocol, seed: int, first_instruction: str | None = None) -> list[PlannedTrial]:
    """A session of the digit task. Each image belongs to one condition, which is the same for everyone.

    Args:
        protocol: Gives the design, the images and the levels.
        seed: Decides the order and the fixation times.
        first_instruction: That of the first main block. None leaves it to the seed.

    Returns:
        Practice and then the main blocks, at the protocol's levels.
    """
    design = protocol.design
    rng = random.Random(seed)
    n_main, n_used = _images_of_each_digit(protocol)
    chosen = choose_images(n_used, design.image_seed)  # [digit, image]
    conditions = list(itertools.product(design.instructions, DIFFICULTIES))
    images: dict[tuple[str, str], list[int]] = {}
    for number, condition in enumerate(conditions):
        images[condition] = chosen[:, number : n_main : len(conditions)].ravel().tolist()

    for_practice = chosen[:, n_main:].T.ravel()[: design.practice_trials].tolist()
    shown_in_practice = list(zip(_shuffled(for_practice, rng), itertools.cycle(DIFFICULTIES)))
    blocks = [_DigitBlock("accuracy", 0, shown_in_practice)]
    instructions = _instruction_order(protocol, rng, first_instruction)
    supplies = [_digit_blocks(protocol, instruction, images, rng) for instruction in instructions]
    for one_of_each_instruction in zip(*supplies, strict=True):
        blocks += one_of_each_instruction

    levels = protocol.levels
    n_planned = Counter[str]()
    trials = []
    for number, block in enumerate(blocks):
        phase = "main" if number else "practice"
        for image, difficulty in _shuffled(block.shown, rng):
            n_planned[phase] += 1
            trial = PlannedTrial(
                phase=phase,
                trial=n_planned[phase],
                block=number,
                instruction=block.instruction,
                difficulty=difficulty,
                stimulus=int(task_digits(image).labels),
                image=image,
                repeat=block.repeat,
                noise_level=levels[difficulty],
                noise_seed=design.image_seed,
                fixation=_fixation(protocol, rng),
            )
            trials.append(trial)
    return trials


def _digit_blocks(
    protocol: DigitProtocol, instruction: str, images: Mapping[tuple[str, str], list[int]], rng: random.Random
) -> Iterator[_DigitBlock]:
    """One instruction's blocks, each half easy and half difficult. `images` is by instruction and difficulty."""
    design = protocol.design
    half = design.block_length // len(DIFFICULTIES)
    for repeat in range(design.showings):
        pools = {difficulty: _shuffled(images[instruction, difficulty], rng) for difficulty in DIFFICULTIES}
        for start in range(0, design.images_per_digit * len(DIGITS), half):
            shown = [(image, difficulty) for difficulty, pool in pools.items() for image in pool[start : start + half]]
            yield _DigitBlock(instruction, repeat, shown)


def spare_digits(protocol: DigitProtocol) -> Images:
    """For each digit, images that neither practice nor the main blocks show."""
    _, n_used = _images_of_each_digit(protocol)
    spare = choose_images(n_used + SPARE_IMAGES, protocol.design.image_seed)[:, n_used:]
    return dict(zip(DIGITS, spare.tolist(), strict=True))


def plan_blocks(
    protocol: Protocol, images: Images, seed: int, first_instruction: str | None = None
) -> list[PlannedTrial]:
    """A session in which each block has every stimulus equally often at both levels, and each trial its own noise.

    Args:
        protocol: One whose design is a `BlockDesign`.
        images: The numbers of each stimulus's pictures. All are shown before any comes again.
        seed: Decides the order, the noise and the fixation times.
        first_instruction: That of the first main block. None leaves it to the seed.

    Returns:
        Practice and then the main blocks, at the protocol's levels.
    """
    design = protocol.design
    if not isinstance(design, BlockDesign):
        raise NotImplementedError(f"The task {protocol.task} needs a plan of its own, as its design is no BlockDesign")
    rng = random.Random(seed)
    cells = list(itertools.product(DIFFICULTIES, images))
    decks = {}
    for phase, (difficulty, stimulus) in itertools.product(("practice", "main"), cells):
        decks[phase, difficulty, stimulus] = _deal(images[stimulus], rng)
    instructions = itertools.cycle(_instruction_order(protocol, rng, first_instruction))
    level_fields = {difficulty: protocol.trial_fields(level) for difficulty, level in protocol.levels.items()}

    n_planned = Counter[str]()
    n_shown = Counter[int]()  # of each image, in the main blocks
    trials = []
    for block in range(design.blocks + 1):
        phase = "main" if block else "practice"
        instruction = next(instructions) if block else "accuracy"
        length = design.block_length if block else design.practice_trials
        balanced = list(itertools.islice(itertools.cycle(cells), length))
        for difficulty, stimulus in _shuffled(balanced, rng):
            image = next(decks[phase, difficulty, stimulus])
            n_planned[phase] += 1
            trial = PlannedTrial(
                phase=phase,
                trial=n_planned[phase],
                block=block,
                instruction=instruction,
                difficulty=difficulty,
                stimulus=stimulus,
                image=image,
                repeat=n_shown[image],
                noise_seed=rng.getrandbits(31),
                fixation=_fixation(protocol, rng),
                **level_fields[difficulty],
            )
            trials.append(trial)
            if phase == "main":
                n_shown[image] += 1
    return trials


def thresholding_trials(protocol: Protocol, images: Images, seed: int) -> Iterator[PlannedTrial]:
    """An endless supply of trials with these images. The staircase gives each its difficulty and its level."""
    rng = random.Random(f"thresholding {seed}")
    decks = {stimulus: _deal(numbers, rng) for stimulus, numbers in images.items()}
    balanced = list(images) * (BALANCED_RUN // len(images))
    n_shown = Counter[int]()
    for number, stimulus in enumerate(_deal(balanced, rng), 1):
        image = next(decks[stimulus])
        yield PlannedTrial(
            phase="thresholding",
            trial=number,
            block=0,
            instruction="accuracy",
            difficulty="easy",
            stimulus=stimulus,
            image=image,
            repeat=n_shown[image],
            noise_seed=rng.getrandbits(31),
            fixation=_fixation(protocol, rng),
            **protocol.trial_fields(0),
        )
        n_shown[image] += 1


def _images_of_each_digit(protocol: DigitProtocol) -> tuple[int, int]:
    """How many the main blocks show, and how many they and practice show together."""
    design = protocol.design
    n_main = design.images_per_digit * len(design.instructions) * len(DIFFICULTIES)
    n_practice = math.ceil(design.practice_trials / len(DIGITS))
    return n_main, n_main + n_practice


def _instruction_order(protocol: Protocol, rng: random.Random, first: str | None) -> list[str]:
    """The instructions in random order, but with `first` at the front."""
    instructions: Sequence[str] = protocol.design.instructions
    return sorted(_shuffled(instructions, rng), key=lambda instruction: instruction != first)


def _fixation(protocol: Protocol, rng: random.Random) -> float:
    """A duration of the fixation cross, in seconds."""
    shortest, longest = protocol.timing.fixation
    return round(rng.uniform(shortest, longest), 3)


def _shuffled(items: Sequence[Item], rng: random.Random) -> list[Item]:
    return rng.sample(items, len(items))


def _deal(items: Sequence[Item], rng: random.Random) -> Iterator[Item]:
    """All the items in random order, again and again."""
    while True:
        yield from _shuffled(items, rng)
