"""How an instance was trained and how it sees images. Stored with its weights."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    """By default, images are normalised, given zero-mean uniform noise, standardised one by one, and enlarged."""

    pixel_mean: float = 0.1307
    pixel_sd: float = 0.3081
    training_noise: float = 1.5  # each training image gets a noise SD drawn from 0 to this
    dropout: float = 0.5  # after each hidden dense layer; as published, it stays on when the network decides
    kl_weight: float = 1.0
    learning_rate: float = 3e-3
    batch_size: int = 128
    epochs: int = 5
    published_noise: bool = False  # level * U(0, 1) on the enlarged image, which is not standardised
    shift: int = 0  # training images move by up to this many 28ths of their side


def recipe_for(architecture: str, name: str = "default") -> Recipe:
    """The published recipe has the paper's images and noise. The priors and optimiser stay ours."""
    recipe = Recipe(kl_weight=0.01, learning_rate=3e-4, epochs=3) if architecture == "alexnet" else Recipe()
    return replace(recipe, training_noise=0, published_noise=True) if name == "published" else recipe
