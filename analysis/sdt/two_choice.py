"""The built-in rating models for two choices. Names and parameters are statConfR's.

On a trial the evidence x is normal, with a mean of ±d/2 and an SD of 1, and the response is S2 if x > c. The axis is
mirrored for the first response, so that more always means surer. Each model below says what is rated, in these symbols:

    v    the mirrored evidence        g    the mirrored decision criterion: the response was made because v > g
    μ    the mean of v                ε    a fresh standard normal

`t` is a rating criterion in its model's frame, which is chosen so that the criteria hardly move when another parameter
does. For the same reason, noise with an SD of sigma is searched for as an angle, with sigma = tan(angle).
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from ..numerics.jets import Jet
from .model import RATING_MODELS, SIGN, Extra, Frame, ModelProperties, Naming, Parameters, RatingModel, renamed
from .newton_model import NewtonModel
from .tails import Tails, correlated, independent, lognormal

_STIMULUS = SIGN.reshape(1, 2, 1, 1, 1)
_RESPONSE = SIGN.reshape(1, 1, 2, 1, 1)
ANGLE = Extra(lower=1e-4, upper=np.pi / 2 - 1e-6, starts=(0.15, 0.6, 1.2))  # from no noise to nothing but noise
M_RATIO = Extra(lower=0, upper=20, starts=(1.0,))
MAX_WEIGHT = 10  # of TwoChannel. At the other end, -1 is the sum of the channels


class Evidence(NamedTuple):
    """The distribution of the mirrored evidence. Each broadcasts to [level, stimulus, response, criterion, table]."""

    d: Jet  # the sensitivity at the trial's level
    mean: Jet  # μ
    criterion: Jet  # g
    a: Jet  # μ - g, so that P(response) = Φ(a)


TailsFunction = Callable[..., Tails]


def model(
    name: str, extras: dict[str, Extra] | None = None, **options: Any
) -> Callable[[TailsFunction], TailsFunction]:
    """Register a model that is written with jets, and so is fitted by Newton's method.

    Args:
        name: What it is called in `models` and in the tables.
        extras: Its own parameters, in the order in which its function takes them.
        options: Any attributes of `RatingModel` and of `ModelProperties`.

    Returns:
        A decorator for a function that takes the `Evidence`, the rating criteria and the extras, and returns `Tails`.
    """
    property_names = {field.name for field in fields(ModelProperties)}
    declared = {key: value for key, value in options.items() if key in property_names}
    attributes = {key: value for key, value in options.items() if key not in property_names}

    def register(function: TailsFunction) -> TailsFunction:
        def tails(t: Jet, d: Jet, c: Jet, *own: Jet) -> Tails:
            mean = d * (_RESPONSE * _STIMULUS / 2)
            criterion = c * _RESPONSE
            return function(Evidence(d, mean, criterion, mean - criterion), t, *own)

        made = NewtonModel(tails=tails, extras=extras or {}, **attributes)
        properties = ModelProperties(own_parameters=_published_extras(made), **declared)
        RATING_MODELS.add(name, replace(made, properties=properties))
        return function

    return register


def _published_extras(made: RatingModel) -> tuple[str, ...]:
    """The names under which the model's naming publishes its extras."""
    layout = made.layout(n_levels=1, n_ratings=2)
    x = np.zeros((1, layout.size))
    x[:, layout.extras] = [extra.starts[0] for extra in made.extras.values()]
    shared = {"d_1", "c", *(f"{side}.1" for side in made.criterion_sets)}
    return tuple(name for name in made.parameters(x, layout) if name not in shared)


def _truncated(evidence: Evidence, t: Jet, mean: Jet) -> Tails:
    """Rate a unit normal variable that is known to lie above 0: P(above t | response) = Φ(mean - t) / Φ(mean)."""
    log_share_above = (mean - t).log_ndtr() - mean.log_ndtr()
    return independent(evidence.a, log_share_above)


def _read_out(evidence: Evidence, t: Jet, angle: Jet, shift: Jet | float = 0.0) -> Tails:
    """Rate cos(angle) (v - g) + sin(angle) ε + shift: the evidence with noise, scaled to an SD of 1, and shifted."""
    mean = evidence.a * angle.cos() + shift
    return correlated(evidence.a, mean - t, angle)


def _noisy_frame(criterion: Any, angle: Any) -> Frame:
    """Criteria are measured from g, in SDs of the noisy evidence: √(1 + sigma²) = 1 / cos(angle)."""
    return Frame(origin=criterion, unit=1 / np.cos(angle))


def _frame_at_0(_criterion: Any, **_extras: Any) -> Frame:
    return Frame(origin=0)


@model("SDT", anchored=True, with_rating_noise="GN")
def signal_detection(evidence: Evidence, t: Jet) -> Tails:
    """Rates v itself (Green & Swets 1966)."""
    return _truncated(evidence, t, evidence.a)


@model(
    "GN",
    {"angle": ANGLE},
    frame=_noisy_frame,
    naming=renamed("angle", "sigma", np.tan, np.arctan),
    kind_of_noise="normal noise",
)
def gaussian_noise(evidence: Evidence, t: Jet, angle: Jet) -> Tails:
    """Rates v + sigma ε (Maniscalco & Lau 2016)."""
    return _read_out(evidence, t, angle)


def _wev_frame(criterion: Any, angle: Any, visibility: Any) -> Frame:
    sd = 1 / (np.cos(angle) + visibility)
    return Frame(origin=criterion * np.cos(angle) * sd, unit=sd)


def _wev_to_published(parameters: Parameters) -> Parameters:
    published = dict(parameters)
    angle = published.pop("angle")
    visibility = published.pop("visibility")
    weight_of_evidence = np.cos(angle) / (np.cos(angle) + visibility)
    return published | {"sigma": weight_of_evidence * np.tan(angle), "w": 1 - weight_of_evidence}


def _wev_to_extras(parameters: Parameters) -> Parameters:
    sigma = parameters["sigma"]
    w = parameters["w"]
    return parameters | {"angle": np.arctan2(sigma, 1 - w), "visibility": w / np.hypot(sigma, 1 - w)}


@model(
    "WEV",
    {
        "angle": ANGLE._replace(starts=(0.04, 0.3, 0.7, 1.2)),
        "visibility": Extra(lower=0, upper=1e5, starts=(0.4, 0.1, 0.5, 0.2), needs_levels=True),
    },
    frame=_wev_frame,
    naming=Naming(_wev_to_published, _wev_to_extras),
    same_with_one_level="GN",
)
def weighted_evidence_and_visibility(evidence: Evidence, t: Jet, angle: Jet, visibility: Jet) -> Tails:
    """Rates (1 - w) v + w d + sigma ε (Rausch, Hellmann & Zehetleitner 2018).

    That has an SD of s = √((1 - w)² + sigma²). The extras are tan(angle) = sigma / (1 - w) and visibility = w / s.
    """
    return _read_out(evidence, t, angle, shift=visibility * evidence.d)


@model(
    "PDA",
    {"angle": Extra(lower=1e-4, upper=1.5, starts=(0.15, 0.5, 1.0))},
    frame=_noisy_frame,
    naming=renamed("angle", "b", lambda angle: np.tan(angle) ** 2, lambda b: np.arctan(np.sqrt(b))),
)
def postdecisional_accumulation(evidence: Evidence, t: Jet, angle: Jet) -> Tails:
    """Rates v + b μ + √b ε: evidence is gathered for b times as long again after the choice (Rausch et al. 2018).

    With b = tan(angle)², the later evidence adds b μ cos(angle) = μ (1 / cos(angle) - cos(angle)) SDs.
    """
    cosine = angle.cos()
    return _read_out(evidence, t, angle, shift=evidence.mean * (cosine**-1 - cosine))


@model("IG", {"m": M_RATIO}, frame=_frame_at_0)
def independent_gaussian(evidence: Evidence, t: Jet, m: Jet) -> Tails:
    """Rates a second sample, m μ + ε: P(above t | response) = Φ(m μ - t) (Rausch & Zehetleitner 2017)."""
    log_share_above = (m * evidence.mean - t).log_ndtr()
    return independent(evidence.a, log_share_above)


@model("ITGc", {"m": M_RATIO}, anchored=True)
def truncated_at_the_criterion(evidence: Evidence, t: Jet, m: Jet) -> Tails:
    """Rates m μ + ε, given that it exceeds g (Fleming 2017)."""
    return _truncated(evidence, t, m * evidence.mean - evidence.criterion)


@model("ITGcm", {"m": M_RATIO}, anchored=True, frame=lambda criterion, m: Frame(origin=m * criterion))
def truncated_at_the_scaled_criterion(evidence: Evidence, t: Jet, m: Jet) -> Tails:
    """Rates m μ + ε, given that it exceeds m g. Here m is the M-ratio of Maniscalco & Lau (2012)."""
    return _truncated(evidence, t, m * evidence.a)


def _lognormal_frame(criterion: Any, sigma: Any) -> Frame:
    """A criterion is published as its mean. A lognormal's mean is its median times exp(sigma² / 2)."""
    return Frame(origin=criterion, unit=np.exp(sigma**2 / 2))


@model("logN", {"sigma": Extra(lower=1e-4, upper=5, starts=(0.1, 0.5, 1.5))}, frame=_lognormal_frame, logarithmic=True)
def lognormal_noise(evidence: Evidence, t: Jet, sigma: Jet) -> Tails:
    """Rates v against criteria that lie exp(t + sigma ε) beyond g (Shekhar & Rahnev 2021)."""
    return lognormal(evidence.a, t, sigma)


def _channel_frame(criterion: Any, tilt: Any, noise: Any) -> Frame:
    sd = 1 / ((np.cos(tilt) + np.sin(tilt)) * np.cos(noise))
    return Frame(origin=criterion * np.cos(tilt) * np.cos(noise) * sd, unit=sd)


@model("RCE", frame=lambda criterion: _channel_frame(criterion, tilt=np.pi / 4, noise=0))
def response_congruent_evidence(evidence: Evidence, t: Jet) -> Tails:
    """Rates the chosen channel alone (Peters et al. 2017): TwoChannel with a weight of 0 and no rating noise."""
    tilt = evidence.criterion * 0 + np.pi / 4  # a constant, as a jet
    return _read_out(evidence, t, tilt, shift=evidence.d * tilt.sin() * 0.5)


def _channels_to_published(parameters: Parameters) -> Parameters:
    published = dict(parameters)
    tilt = published.pop("tilt")
    noise = published.pop("noise")
    return published | {"sigma": np.tan(noise) / (np.cos(tilt) + np.sin(tilt)), "weight": np.tan(np.pi / 4 - tilt)}


def _channels_to_extras(parameters: Parameters) -> Parameters:
    # With one level a fit has no weight, and its other parameters are those at a weight of 1.
    one_level = "d_2" not in parameters
    weight = parameters.get("weight", 1.0) if one_level else parameters["weight"]
    sigma = parameters.get("sigma", 0.0)
    tilt = np.pi / 4 - np.arctan(weight)
    return parameters | {"tilt": tilt, "noise": np.arctan(sigma * (np.cos(tilt) + np.sin(tilt)))}


@model(
    "TwoChannel",
    {
        "noise": ANGLE._replace(starts=(0.1, 0.3, 0.7, 1.1)),
        "tilt": Extra(
            lower=np.pi / 4 - np.arctan(MAX_WEIGHT),
            upper=np.pi / 2 - 1e-6,
            starts=(0.6, 0.05, 0.4, 0.1),
            needs_levels=True,
        ),
    },
    frame=_channel_frame,
    naming=Naming(_channels_to_published, _channels_to_extras),
    unknown_with_one_level=("weight",),
    same_with_one_level="GN",
    special_case_of="WEV",  # up to a weight of 1
    evidence_weight="weight",
)
def two_channels(evidence: Evidence, t: Jet, noise: Jet, tilt: Jet) -> Tails:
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
    mean = evidence.a * on_evidence + evidence.d * on_sum * 0.5
    return correlated(evidence.a, mean - t, angle)


def _add_equivalent(name: str, original: str, naming: Naming) -> None:
    """Register a model under a second name, with other parameters. `naming` leads from the original's to those."""
    source = RATING_MODELS[original]

    def to_published(parameters: Parameters) -> Parameters:
        return naming.forth(source.naming.forth(parameters))

    def to_extras(parameters: Parameters) -> Parameters:
        return source.naming.back(naming.back(parameters))

    properties = replace(source.properties, same_as=original, by_default=False)
    RATING_MODELS.add(name, replace(source, naming=Naming(to_published, to_extras), properties=properties))


def _with_criteria(parameters: Parameters, change: Callable[[Any, int], Any]) -> Parameters:
    """Replace each rating criterion by change(criterion, sign of its response)."""
    changed = dict(parameters)
    for name, value in parameters.items():
        if name.startswith("theta_minus."):
            changed[name] = change(value, -1)
        elif name.startswith("theta_plus."):
            changed[name] = change(value, 1)
    return changed


def _wev_to_log_wev(parameters: Parameters) -> Parameters:
    """logWEV rates the exponential of WEV's variable (Shekhar & Rahnev 2024). Beyond 700 that would overflow."""
    return _with_criteria(parameters, lambda theta, sign: sign * np.exp(np.minimum(sign * theta, 700)))


def _log_wev_to_wev(parameters: Parameters) -> Parameters:
    return _with_criteria(parameters, lambda theta, sign: sign * np.log(sign * theta))


def _lognormal_to_casandre(parameters: Parameters) -> Parameters:
    """CASANDRE (Boundy-Singer, Ziemba & Goris 2023) measures criteria from c, and gives the lognormal's own SD."""
    shifted = _with_criteria(parameters, lambda theta, _: theta - parameters["c"])
    return shifted | {"sigma": np.sqrt(np.expm1(parameters["sigma"] ** 2))}


def _casandre_to_lognormal(parameters: Parameters) -> Parameters:
    shifted = _with_criteria(parameters, lambda theta, _: theta + parameters["c"])
    return shifted | {"sigma": np.sqrt(np.log1p(parameters["sigma"] ** 2))}


_add_equivalent("logWEV", "WEV", Naming(_wev_to_log_wev, _log_wev_to_wev))
_add_equivalent("CAS", "logN", Naming(_lognormal_to_casandre, _casandre_to_lognormal))
