"""The order of a session's trials, fixed in advance by its protocol and seed."""

import itertools
import math
import random
from collections.abc import Iterator

from ..stimuli import DIGITS, choose_images, task_digits
from ..trials import DIFFICULTIES, INSTRUCTIONS, PlannedTrial, Protocol

Shown = tuple[int, str]  # an image and its difficulty


def plan_trials(protocol: Protocol, seed: int) -> list[PlannedTrial]:
    """Practice, then the main blocks.

    Each image belongs to one condition, the same for everyone. The seed decides the order, the first
    instruction and the fixation times.
    """
    design, rng = protocol.design, random.Random(seed)
    conditions = list(itertools.product(INSTRUCTIONS, DIFFICULTIES))
    n_main = design.images_per_digit * len(conditions)
    chosen = choose_images(n_main + math.ceil(design.practice_trials / len(DIGITS)), design.image_seed)
    images = {c: chosen[:, k : n_main : len(conditions)].ravel().tolist() for k, c in enumerate(conditions)}

    def blocks(instruction: str) -> Iterator[tuple[str, int, list[Shown]]]:
        half = design.block_length // len(DIFFICULTIES)
        for repeat in range(design.showings):
            pools = {d: rng.sample(images[instruction, d], len(images[instruction, d])) for d in DIFFICULTIES}
            for start in range(0, design.images_per_digit * len(DIGITS), half):
                yield (instruction, repeat, [(image, d) for d in pools for image in pools[d][start : start + half]])

    spare = chosen[:, n_main:].T.ravel()[: design.practice_trials].tolist()
    practice = "accuracy", 0, list(zip(rng.sample(spare, len(spare)), itertools.cycle(DIFFICULTIES)))
    main = itertools.chain.from_iterable(zip(*map(blocks, rng.sample(INSTRUCTIONS, 2)), strict=True))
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
                noise_level=getattr(protocol.noise, difficulty),
                noise_seed=design.image_seed,
                fixation=round(rng.uniform(*protocol.timing.fixation), 3),
            )
            for image, difficulty in rng.sample(shown, len(shown))
        ]
    return trials
