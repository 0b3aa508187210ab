"""RTNet's parts: the convolutional trunks, and dense layers with uncertain weights."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Gaussian(NamedTuple):
    """Independent normal activations."""

    mean: Tensor
    sd: Tensor

    def sample(self, generator: torch.Generator) -> Tensor:
        """Draw one value for each activation: mean + sd * N(0, 1)."""
        noise = torch.randn(self.mean.shape, generator=generator, device=self.mean.device)
        return torch.addcmul(self.mean, self.sd, noise)


class BayesianLinear(nn.Module):
    """A dense layer with a factorised Gaussian posterior over its weights, and the prior N(0, 2/fan_in)."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.prior_sd = math.sqrt(2 / n_in)
        self.mean = nn.Parameter(torch.randn(n_out, n_in) * self.prior_sd)
        self.log_sd = nn.Parameter(torch.full((n_out, n_in), math.log(self.prior_sd / 2)))
        self.bias = nn.Parameter(torch.zeros(n_out))
        self._cached: tuple[object, Tensor] | None = None

    def forward(self, x: Tensor) -> Gaussian:
        """Return the exact distribution over weight draws of the outputs (n, n_out), for inputs x (n, n_in).

        mean = x @ weight_means.T + bias, and variance = x^2 @ weight_variances.T, so no weight need be drawn.
        """
        variance = functional.linear(x.square(), self._variance())
        # The constant keeps the square root's gradient finite when every input is zero.
        return Gaussian(functional.linear(x, self.mean, self.bias), variance.add_(1e-12).sqrt_())

    def _variance(self) -> Tensor:
        """The weights' variances. Outside training they are kept until the weights move or change."""
        if torch.is_grad_enabled():
            return (2 * self.log_sd).exp()
        state = self.log_sd.data_ptr(), self.log_sd._version
        if self._cached is None or self._cached[0] != state:
            self._cached = state, (2 * self.log_sd).exp_()
        return self._cached[1]

    def divergence(self) -> Tensor:
        """Return the KL divergence of the posterior from the prior.

        It is the sum over weights of ((sd / prior_sd)^2 + (mean / prior_sd)^2 - 1) / 2 - log(sd / prior_sd).
        """
        log_ratio = self.log_sd - math.log(self.prior_sd)
        return (((2 * log_ratio).exp() + (self.mean / self.prior_sd).square() - 1) / 2 - log_ratio).sum()


class Architecture(NamedTuple):
    """The layers of one kind of network."""

    trunk: Callable[[], nn.Sequential]  # deterministic
    side: int  # of its input, in pixels
    widths: tuple[int, ...]  # the number of inputs to each dense layer
    trunk_batch: int  # few enough images for their feature maps to stay in the processor's cache


def _compact() -> nn.Sequential:
    trunk = nn.Sequential()
    for n_in, n_out, size in ((1, 16, 5), (16, 32, 3), (32, 32, 3)):
        trunk.extend([nn.Conv2d(n_in, n_out, size, padding=size // 2), nn.MaxPool2d(2), nn.ReLU()])
    return trunk


def _alexnet() -> nn.Sequential:
    """Pooling before the ReLU gives the same result with less work."""
    trunk = nn.Sequential(nn.Conv2d(1, 96, 11, stride=4), nn.MaxPool2d(3, 2), nn.ReLU(inplace=True))
    for n_in, n_out, size, pooled in (
        (96, 256, 5, True),
        (256, 384, 3, False),
        (384, 384, 3, False),
        (384, 256, 3, True),
    ):
        trunk.append(nn.Conv2d(n_in, n_out, size, padding=size // 2))
        if pooled:
            trunk.append(nn.MaxPool2d(3, 2))
        trunk.append(nn.ReLU(inplace=True))
    return trunk


LAYOUTS = {
    "compact": Architecture(_compact, 28, (288, 96, 96), 128),
    "alexnet": Architecture(_alexnet, 227, (9216, 4096, 4096), 8),
}
