"""How an instance is trained and how it sees images. It is stored with the weights."""

from pydantic import Field

from ..core.errors import InputError
from ..core.settings import ValidatedSettings

ARCHITECTURES = ("compact", "alexnet")
RECIPES = ("default", "published")


class Recipe(ValidatedSettings):
    """By default, images are normalised, given zero-mean uniform noise, standardised one by one, and enlarged.

    Attributes:
        pixel_mean: The mean of the training pixels, on a scale from 0 to 1.
        pixel_sd: Their SD, which is the unit of noise.
        training_noise: Each training image gets a noise SD drawn from 0 to this.
        dropout: The share of units dropped after each hidden dense layer. As published, it stays on in decisions.
        kl_weight: The weight in the loss of the KL divergence from the prior.
        learning_rate: Adam's first learning rate, which falls to zero along a cosine.
        batch_size: The number of images in a training batch.
        epochs: The number of passes through the training images.
        published_noise: Whether noise is level * U(0, 1) on the enlarged image, which is then not standardised.
        shift: Training images move by up to this many 28ths of their side.
    """

    pixel_mean: float = Field(default=0.1307, ge=0, le=1)
    pixel_sd: float = Field(default=0.3081, gt=0, le=1)
    training_noise: float = Field(default=1.5, ge=0)
    dropout: float = Field(default=0.5, ge=0, le=0.99)
    kl_weight: float = Field(default=1.0, ge=0)
    learning_rate: float = Field(default=3e-3, gt=0)
    batch_size: int = Field(default=128, ge=1)
    epochs: int = Field(default=5, ge=1)
    published_noise: bool = False
    shift: int = Field(default=0, ge=0, le=28)


def check_architecture(architecture: str) -> None:
    """Raise an `InputError` unless this is one of the `ARCHITECTURES`."""
    if architecture not in ARCHITECTURES:
        raise InputError(f"There is no architecture {architecture!r}. Choose from: {', '.join(ARCHITECTURES)}.")


def recipe_for(architecture: str, name: str = "default") -> Recipe:
    """Return a named recipe for an architecture.

    Args:
        architecture: "compact" or "alexnet".
        name: "default", or "published" for the paper's images and noise. The priors and optimiser stay ours.

    Raises:
        InputError: If there is no such architecture or recipe.
    """
    check_architecture(architecture)
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose from: {', '.join(RECIPES)}.")
    recipe = Recipe()
    if architecture == "alexnet":
        recipe = recipe.changed(kl_weight=0.01, learning_rate=3e-4, epochs=3)
    if name == "published":
        recipe = recipe.changed(training_noise=0, published_noise=True)
    return recipe
