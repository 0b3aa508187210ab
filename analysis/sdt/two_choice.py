"""The rating models for two choices. Names and parameters are statConfR's; docs/models.md has the formulas.

The axis is mirrored for the first response, so that more always means surer. `t` is a rating criterion in its model's
frame, which is chosen so that the criteria hardly move when another parameter does.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..numerics.jets import Jet
from .model import SIGN, Extra, Frame, Model, Naming, Parameters, renamed
from .tails import Tails, correlated, independent, lognormal

_RESPONSE, _STIMULUS = SIGN.reshape(1, 1, 2, 1, 1), SIGN.reshape(1, 2, 1, 1, 1)
ANGLE = Extra(1e-4, np.pi / 2 - 1e-6, (0.15, 0.6, 1.2))  # from no noise to nothing but noise
M_RATIO = Extra(0, 20, (1.0,))
MAX_WEIGHT = 10  # of TwoChannel. At the other end, -1 is the sum of the channels


class Evidence(NamedTuple):
    d: Jet  # sensitivity at the trial's level
    mean: Jet
    criterion: Jet  # of the decision
    a: Jet  # the mean, from the criterion


MODELS: dict[str, Model] = {}
Rule = Callable[..., Tails]


def as_model(rule: Rule, extras: dict[str, Extra], **options: Any) -> Model:
    def tails(t: Jet, d: Jet, c: Jet, *own: Jet) -> Tails:
        mean, criterion = d * (_RESPONSE * _STIMULUS / 2), c * _RESPONSE
        return rule(Evidence(d, mean, criterion, mean - criterion), t, *own)

    return Model(tails, extras, **options)


def model(name: str, extras: dict[str, Extra] | None = None, **options: Any) -> Callable[[Rule], Rule]:
    """Register a function of the evidence, the rating criteria and the extras. The options are `Model`'s."""

    def register(rule: Rule) -> Rule:
        MODELS[name] = as_model(rule, extras or {}, **options)
        return rule

    return register


def _truncated(e: Evidence, t: Jet, mean: Jet) -> Tails:
    """A normal variable that is known to lie above 0."""
    return independent(e.a, (mean - t).log_ndtr() - mean.log_ndtr())


def _read_out(e: Evidence, t: Jet, angle: Jet, shift: Jet | float = 0.0) -> Tails:
    """The evidence plus normal noise with an SD of tan(angle), scaled to an SD of 1, and shifted."""
    return correlated(e.a, e.a * angle.cos() + shift - t, angle)


def _noisy_frame(g: Any, angle: Any) -> Frame:
    return Frame(g, 1 / np.cos(angle))


@model("SDT", anchored=True)
def signal_detection(e: Evidence, t: Jet) -> Tails:
    return _truncated(e, t, e.a)


@model("GN", {"angle": ANGLE}, frame=_noisy_frame, naming=renamed("angle", "sigma", np.tan, np.arctan))
def gaussian_noise(e: Evidence, t: Jet, angle: Jet) -> Tails:
    return _read_out(e, t, angle)


def _wev_parameters(p: Parameters) -> Parameters:
    angle, odds = p.pop("angle"), p.pop("visibility")
    rest = np.cos(angle) / (np.cos(angle) + odds)
    return p | {"sigma": rest * np.tan(angle), "w": 1 - rest}


def _wev_extras(p: Parameters) -> Parameters:
    return p | {"angle": np.arctan2(p["sigma"], 1 - p["w"]), "visibility": p["w"] / np.hypot(p["sigma"], 1 - p["w"])}


@model(
    "WEV",
    {
        "angle": ANGLE._replace(starts=(0.04, 0.3, 0.7, 1.2)),
        "visibility": Extra(0, 1e5, (0.4, 0.1, 0.5, 0.2), needs_levels=True),
    },
    frame=lambda g, angle, visibility: Frame(g * np.cos(angle) * (sd := 1 / (np.cos(angle) + visibility)), sd),
    naming=Naming(_wev_parameters, _wev_extras),
)
def weighted_evidence_and_visibility(e: Evidence, t: Jet, angle: Jet, visibility: Jet) -> Tails:
    return _read_out(e, t, angle, visibility * e.d)


@model(
    "PDA",
    {"angle": Extra(1e-4, 1.5, (0.15, 0.5, 1.0))},
    frame=_noisy_frame,
    naming=renamed("angle", "b", lambda angle: np.tan(angle) ** 2, lambda b: np.arctan(np.sqrt(b))),
)
def postdecisional_accumulation(e: Evidence, t: Jet, angle: Jet) -> Tails:
    return _read_out(e, t, angle, e.mean * (angle.cos() ** -1 - angle.cos()))


@model("IG", {"m": M_RATIO}, frame=lambda g, m: Frame(0))
def independent_gaussian(e: Evidence, t: Jet, m: Jet) -> Tails:
    return independent(e.a, (m * e.mean - t).log_ndtr())


@model("ITGc", {"m": M_RATIO}, anchored=True)
def truncated_at_the_criterion(e: Evidence, t: Jet, m: Jet) -> Tails:
    return _truncated(e, t, m * e.mean - e.criterion)


@model("ITGcm", {"m": M_RATIO}, anchored=True, frame=lambda g, m: Frame(m * g))
def truncated_at_the_scaled_criterion(e: Evidence, t: Jet, m: Jet) -> Tails:
    return _truncated(e, t, m * e.a)


@model(
    "logN",
    {"sigma": Extra(1e-4, 5, (0.1, 0.5, 1.5))},
    frame=lambda g, sigma: Frame(g, np.exp(sigma**2 / 2)),
    logarithmic=True,
)
def lognormal_noise(e: Evidence, t: Jet, sigma: Jet) -> Tails:
    return lognormal(e.a, t, sigma)


def _channel_frame(g: Any, tilt: Any, noise: Any) -> Frame:
    sd = 1 / ((np.cos(tilt) + np.sin(tilt)) * np.cos(noise))
    return Frame(g * np.cos(tilt) * np.cos(noise) * sd, sd)


@model("RCE", frame=lambda g: _channel_frame(g, tilt=np.pi / 4, noise=0))
def response_congruent_evidence(e: Evidence, t: Jet) -> Tails:
    """Rates the chosen channel alone: TwoChannel with a weight of 0 and no rating noise."""
    tilt = e.criterion * 0 + np.pi / 4
    return _read_out(e, t, tilt, e.d * tilt.sin() * 0.5)


def _channel_parameters(p: Parameters) -> Parameters:
    tilt = p.pop("tilt")
    noise = p.pop("noise")
    return p | {"sigma": np.tan(noise) / (np.cos(tilt) + np.sin(tilt)), "weight": np.tan(np.pi / 4 - tilt)}


def _channel_extras(p: Parameters) -> Parameters:
    # With one level a fit has no weight, and its other parameters are those at a weight of 1.
    if "d_2" not in p and np.isnan(p.get("weight", np.nan)).all():
        p = p | {"weight": 1.0}
    tilt = np.pi / 4 - np.arctan(p["weight"])
    sigma = p.get("sigma", 0.0)
    return p | {"tilt": tilt, "noise": np.arctan(sigma * (np.cos(tilt) + np.sin(tilt)))}


@model(
    "TwoChannel",
    {
        "noise": ANGLE._replace(starts=(0.1, 0.3, 0.7, 1.1)),
        "tilt": Extra(np.pi / 4 - np.arctan(MAX_WEIGHT), np.pi / 2 - 1e-6, (0.6, 0.05, 0.4, 0.1), needs_levels=True),
    },
    frame=_channel_frame,
    naming=Naming(_channel_parameters, _channel_extras),
    unknown_with_one_level=("weight",),
)
def two_channels(e: Evidence, t: Jet, noise: Jet, tilt: Jet) -> Tails:
    """Rates (chosen channel - weight * other channel) / √2, plus normal noise with an SD of sigma.

    The channels' difference over √2 is the evidence. Their sum over √2 is independent of it, with a mean of d / 2 and
    an SD of 1. With tan(tilt) = (1 - weight) / (1 + weight), the rated variable scaled to an SD of 1 is

        cos(noise) * (cos(tilt) * evidence + sin(tilt) * sum) + sin(noise) * ε.

    A tilt of 0 is the balance of evidence, and one of π/4 is the chosen channel alone.
    """
    on_evidence = noise.cos() * tilt.cos()
    on_sum = noise.cos() * tilt.sin()
    sd_given_evidence = (on_sum * on_sum + noise.sin() * noise.sin()) ** 0.5
    angle = (sd_given_evidence * on_evidence**-1).arctan()
    return correlated(e.a, e.a * on_evidence + e.d * on_sum * 0.5 - t, angle)


def _twin(of: str, forth: Callable[[Parameters], Parameters], back: Callable[[Parameters], Parameters]) -> Model:
    """The same model with other parameters."""
    naming = MODELS[of].naming
    return replace(MODELS[of], naming=Naming(lambda p: forth(naming.forth(p)), lambda p: naming.back(back(p))))


def _criteria(parameters: Parameters, change: Callable[[Any, float], Any]) -> Parameters:
    thetas = [name for name in parameters if name.startswith("theta")]
    return parameters | {name: change(parameters[name], -1 if "minus" in name else 1) for name in thetas}


TWINS = {
    "logWEV": _twin(
        "WEV",
        lambda p: _criteria(p, lambda theta, side: side * np.exp(np.minimum(side * theta, 700))),
        lambda p: _criteria(p, lambda theta, side: side * np.log(side * theta)),
    ),
    "CAS": _twin(
        "logN",
        lambda p: _criteria(p, lambda theta, _: theta - p["c"]) | {"sigma": np.sqrt(np.expm1(p["sigma"] ** 2))},
        lambda p: _criteria(p, lambda theta, _: theta + p["c"]) | {"sigma": np.sqrt(np.log1p(p["sigma"] ** 2))},
    ),
}
