"""Where LSL may look for streams, and the names of ours."""

import configparser
import io
import os
import re
from functools import cache
from pathlib import Path

from .errors import InputError

try:
    import pylsl
except RuntimeError as error:
    raise InputError(
        "This system's pylsl came without liblsl. Install liblsl 1.17.7 or later, and set PYLSL_LIB to its path."
    ) from error

TRIALS = "howsure-trials"
MARKERS = "howsure-markers"
BACKLOG = "howsure-backlog"
REQUEST = "howsure-request"

clock = pylsl.local_clock

# Without KnownPeers, a liblsl 1.17 client sees only one outlet of several.
_THIS_MACHINE = {
    "ports": {"IPv6": "disable"},
    "multicast": {
        "ResolveScope": "machine",
        "ListenAddress": "127.0.0.1",
        "MachineAddresses": "{127.0.0.1}",
        "Interfaces": "{127.0.0.1}",
    },
    "lab": {"KnownPeers": "{127.0.0.1}"},
    "log": {"level": "-3"},
}
_SCOPES = ("machine", "link", "site", "organization", "global")
# What streams on one machine must agree on to find each other.
_SHARED_SETTINGS = {"lab": {"SessionID": r".+"}, "ports": {"BasePort": r"\d{4,5}", "PortRange": r"\d{1,4}"}}


class _Config(configparser.ConfigParser):
    def __init__(self) -> None:
        super().__init__(interpolation=None)

    def optionxform(self, optionstr: str) -> str:
        return optionstr  # liblsl's keys are case-sensitive

    def __str__(self) -> str:
        self.write(text := io.StringIO())
        return text.getvalue()


def discovery_config(lab_file: str | None) -> tuple[str, str]:
    """The config for liblsl, and a sentence on its reach. It is this machine unless the lab's file asks for more.

    liblsl answers a config that it cannot parse by searching the whole network, so it gets only text made here.
    """
    lab = _Config()
    if lab_file:
        try:
            lab.read_string("\n".join(map(str.strip, Path(lab_file).read_text(encoding="utf-8-sig").splitlines())))
        except (OSError, ValueError, configparser.Error) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0].rstrip(".")
            raise InputError(f"Cannot use {lab_file}: {cause}. Correct the file, or unset LSLAPICFG.") from None
    scope = lab.get("multicast", "ResolveScope", fallback="machine")
    if scope not in _SCOPES:
        raise InputError(f"{lab_file} has ResolveScope = {scope}. Use one of: {', '.join(_SCOPES)}.")
    peers = set(re.findall(r"[^\s,{}]+", lab.get("lab", "KnownPeers", fallback="")))
    if scope != "machine" or peers - {"127.0.0.1", "localhost", "::1"}:
        return str(lab), f"LSL discovery reaches the network, as {lab_file} (LSLAPICFG) asks."
    config = _Config()
    config.read_dict(_THIS_MACHINE)
    for section, patterns in _SHARED_SETTINGS.items():
        for key, pattern in patterns.items():
            if value := lab.get(section, key, fallback=""):
                if not re.fullmatch(pattern, value):
                    raise InputError(f"{lab_file} has {key} = {value}. Give a whole number, such as liblsl's default.")
                config[section][key] = value
    return str(config), "LSL discovery stays on this machine."


@cache
def configure() -> str:
    """Set liblsl's reach, and say what it is. liblsl ignores this once anything else has used it."""
    config, reach = discovery_config(os.environ.get("LSLAPICFG"))
    pylsl.set_config_content(config)
    return reach


def open_outlet(name: str, kind: str, source_id: str, **description: str) -> pylsl.StreamOutlet:
    """An outlet of one text channel."""
    configure()
    info = pylsl.StreamInfo(name, kind, 1, pylsl.IRREGULAR_RATE, pylsl.cf_string, source_id)
    for key, value in description.items():
        info.desc().append_child_value(key, value)
    try:
        return pylsl.StreamOutlet(info)
    except RuntimeError:
        raise InputError(
            "LSL could not open a stream. Close other LSL programs, which may hold all its ports."
        ) from None
