"""Telling brain channels from others by what a recording says of them: their types, units and names.

No list of names is complete, so names are also judged against the rest of the montage, and `waveforms` judges the
signals of the channels that remain.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MIN_SERIES = 4  # contacts with one name and different numbers, such as LA1 to LA4, are an implanted electrode
MIN_SCALP_SHARE = 2 / 3  # of names that are scalp positions, in a scalp montage
MIN_SERIES_SHARE = 0.8  # of names that belong to series, in a numbered montage

_INTRACRANIAL = {"ecog", "seeg", "ieeg", "dbs", "lfp"}
# Kinds of sensor differ in unit and scale, so only the first that a recording has is decoded.
_BRAIN_TYPES = (
    _INTRACRANIAL,
    {"eeg", "csd"},
    {"grad", "meggradplanar", "meggradaxial"},
    {"mag", "megmag", "meg"},
)
_OTHER_TYPES = {"bio", "ref", "refmeg", "syst", "chpi", "ias", "exci", "gsr", "erg"}
_NO_TYPES = {"", "na", "none", "unknown", "undefined", "unspecified"}
_VOLTS = re.compile(r"(?i)(|[mnuµμ]|milli|micro|nano)(v|volts?)")
_MICROVOLTS = re.compile(r"(?i)([uµμ]|micro)(v|volts?)")

# These parts of a name are no brain area's, wherever they stand.
_SENSOR = re.compile(
    r"(?i)eog|e[ck]g|emg|trig|marker|status|annot|photo|diode|accel|gyro|magnetom|pupil|gaze|blink|pleth|pulse|oxim|"
    r"spo2|sao2|thermis|breath|respir|airflow|snore|audio|microph|button|joystick|batter|counter|packet|timestamp|"
    r"impedance|quality|sync|(?<![a-z])[xyz][ _-]?dir"
)
# These count only as whole words.
_SENSOR_WORD = re.compile(
    r"(?i)stim|stimulus|events?|aux|auxiliary|misc|resp|response|plet|osat|ergo|eyes?|heart|chin|temperature|light|"
    r"sound|time|sample|index|acc[xyz]|digital"
)
# These name sensors, but can also stand for areas: ACC for the anterior cingulate, or LOC for the left occipital.
_SENSOR_OR_AREA = re.compile(r"(?i)acc|loc|roc|temp|pr|hr|pd|mic|sti|ttl|ppg|bvp|eda")
# These name an amplifier's spare inputs. The short ones can be the name of an implanted electrode too.
_SPARE_INPUT = re.compile(r"(?i)exg|ainp|analog")
_SPARE_INPUT_OR_AREA = re.compile(r"(?i)dc|ex|aib|bip|gsr|erg")
_TRIGGER = re.compile(r"(?i)trig|marker|(?<![a-z])(stim?|ttl|events?|status)(?![a-z])")
_NAMELESS_SERIES = {"", "x", "ch", "chan", "channel", "in", "input", "ext"}

_POSITION = re.compile(
    r"(?i)p?(n|n?fp|afp?|aff|f|ff[ct]|f[ct]|fcc|ftt|[ct]|ccp|ttp|[ct]pp?|p|ppo|poo?|o|oi|i|cb|sp)(z|\d|1[0-2])[hap]?"
    r"|[am][12]|[lr]m|[lr]pa|v?ref"
)
_SCALP_ONLY = re.compile(r"(?i)\w+z|(fp|af|tp|po|fc|cp)\d+")
_PREFIX = re.compile(r"(?i)^(eeg|ecog|seeg|ieeg|dbs|pol)[ _:-]+(?=\w)")


class Channel(NamedTuple):
    """What a recording says of one channel. What it does not say is empty."""

    name: str
    type: str = ""
    unit: str = ""
    transducer: str = ""


def electrode_name(name: str) -> str:
    """The name without a prefix for its type or the reference after it: `Fp1` for `EEG Fp1-REF`."""
    return re.sub(r"(?<=[^\W_])-[A-Za-z].*", "", _PREFIX.sub("", name)).strip(" .")


def is_scalp(names: Iterable[str]) -> bool:
    """Whether the names are mostly positions of the 10-05 system.

    Intracranial contacts have names like P1 or T3 too, so one name must be a position of the scalp alone, such as Cz.
    """
    names = [electrode_name(name) for name in names]
    positions = [name for name in names if _POSITION.fullmatch(name)]
    return len(positions) >= MIN_SCALP_SHARE * len(names) and any(map(_SCALP_ONLY.fullmatch, positions))


def is_trigger(channel: Channel) -> bool:
    """Whether a channel's type or name says that it carries markers."""
    return bool(_TRIGGER.search(f"{channel.type} {channel.name}"))


def reasons_from_descriptions(channels: Sequence[Channel]) -> list[str]:
    """For each channel, the reason why it is not a brain channel to decode, or an empty text."""
    reasons = [""] * len(channels)
    # Each test compares a channel with those that the tests before it left.
    for test in (_by_type, _by_name, _by_unit, _by_spare_input, _by_montage):
        places = [place for place, reason in enumerate(reasons) if not reason]
        for place, reason in zip(places, test([channels[place] for place in places]), strict=True):
            reasons[place] = reason
    return reasons


def _type_of(channel: Channel) -> str:
    kind = re.sub(r"[^a-z0-9]", "", channel.type.lower())
    return "" if kind in _NO_TYPES else kind


def _stem_of(channel: Channel) -> str | None:
    """`la` for LA3, and None for a name that does not end in a number."""
    numbered = re.fullmatch(r"(.*?)[ _-]?\d+", electrode_name(channel.name).lower())
    return numbered[1] if numbered else None


def _in_series(channels: Sequence[Channel]) -> list[bool]:
    stems = [_stem_of(channel) for channel in channels]
    sizes = Counter(stems)
    return [stem is not None and sizes[stem] >= MIN_SERIES for stem in stems]


def _has_word(text: str, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, re.findall(r"[^\W\d_]+", text)))


def _names_a_sensor(text: str) -> bool:
    return bool(_SENSOR.search(text)) or _has_word(text, _SENSOR_WORD)


def _by_type(channels: Sequence[Channel]) -> list[str]:
    types = [_type_of(channel) for channel in channels]
    decoded = next((group for group in _BRAIN_TYPES if group.intersection(types)), None)
    reasons = []
    for channel, kind in zip(channels, types, strict=True):
        if decoded:
            other = kind != "" and kind not in decoded
        else:
            # No type names the brain. Some programs call every channel `misc`, so that alone rules none out.
            sensor = _names_a_sensor(channel.type) or _has_word(channel.type, _SENSOR_OR_AREA)
            other = kind in _OTHER_TYPES or (sensor and kind != "misc")
        reasons.append(f"its type is {channel.type}" if other else "")
    return reasons


def _by_name(channels: Sequence[Channel]) -> list[str]:
    reasons = []
    for channel, in_series in zip(channels, _in_series(channels), strict=True):
        name = electrode_name(channel.name)
        typed_contact = _type_of(channel) in _INTRACRANIAL and _stem_of(channel) is not None
        sensor = _has_word(name, _SENSOR_OR_AREA) and not (in_series or typed_contact)
        if not _POSITION.fullmatch(name) and (sensor or _names_a_sensor(channel.name)):
            reasons.append("its name is that of a sensor or a trigger")
        elif _SENSOR.search(channel.transducer):
            reasons.append(f"its transducer is {channel.transducer}")
        else:
            reasons.append("")
    return reasons


def _by_unit(channels: Sequence[Channel]) -> list[str]:
    n_volts = sum(bool(_VOLTS.fullmatch(channel.unit)) for channel in channels)
    n_microvolts = sum(bool(_MICROVOLTS.fullmatch(channel.unit)) for channel in channels)
    # Beside channels in microvolts, one in volts or millivolts is an analogue input.
    usual = _MICROVOLTS if n_microvolts > n_volts / 2 else _VOLTS
    reasons = []
    for channel in channels:
        stated = re.sub(r"[\s/?-]", "", channel.unit.lower()) not in _NO_TYPES
        other = n_volts > len(channels) / 4 and stated and not usual.fullmatch(channel.unit)
        reasons.append(f"its unit is {channel.unit}" if other else "")
    return reasons


def _by_spare_input(channels: Sequence[Channel]) -> list[str]:
    spare = []
    for channel, in_series in zip(channels, _in_series(channels), strict=True):
        name = electrode_name(channel.name)
        implanted = in_series and _type_of(channel) in _INTRACRANIAL
        spare.append(_has_word(name, _SPARE_INPUT) or (_has_word(name, _SPARE_INPUT_OR_AREA) and not implanted))
    if all(spare):  # some amplifiers call all their EEG channels ExG
        return [""] * len(channels)
    return ["its name is that of an amplifier's extra input" if found else "" for found in spare]


def _by_montage(channels: Sequence[Channel]) -> list[str]:
    scalp = is_scalp(channel.name for channel in channels)
    series = _in_series(channels)
    numbered = sum(series) >= MIN_SERIES_SHARE * len(channels)
    reasons = []
    for channel, in_series in zip(channels, series, strict=True):
        name = electrode_name(channel.name)
        stem = _stem_of(channel)
        implanted = _type_of(channel) in _INTRACRANIAL or (in_series and stem not in _NAMELESS_SERIES)
        if implanted or _POSITION.fullmatch(name):
            reasons.append("")
        elif scalp:
            reasons.append("the others are positions on the scalp, and its name is not one")
        elif numbered and not re.search(r"\d", name):
            reasons.append("the others are numbered contacts, and its name is not one")
        else:
            reasons.append("")
    return reasons
