"""How an instance was trained and how it sees images. Stored with its weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Images are normalised, given zero-mean uniform noise, and standardised one by one."""

    pixel_mean: float = 0.1307
    pixel_sd: float = 0.3081
    training_noise: float = 1.5  # each training image gets a noise SD drawn from 0 to this
    dropout: float = 0.5  # after each hidden dense layer; as published, it stays on when the network decides
    kl_weight: float = 1.0
    learning_rate: float = 3e-3
    batch_size: int = 128
    epochs: int = 5
