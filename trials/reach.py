"""How far LSL may look for streams: this machine, unless the rig file or the lab's own LSL config asks for more."""

import configparser
import io
import os
import re
from pathlib import Path

from ..core.errors import InputError
from .discovery import Ports
from .rig import Network

# With no MachineAddresses, our outlets leave the shared port to the relay (see discovery.py).
# KnownPeers makes our own searches try each outlet's own port.
_THIS_MACHINE = {
    "ports": {"IPv6": "disable"},
    "multicast": {
        "ResolveScope": "machine",
        "ListenAddress": "127.0.0.1",
        "MachineAddresses": "{}",
        "Interfaces": "{127.0.0.1}",
    },
    "lab": {"KnownPeers": "{127.0.0.1}"},
    "log": {"level": "-3"},
}
_LOOPBACK = {"127.0.0.1", "localhost", "::1"}
_SCOPES = ("machine", "link", "site", "organization", "global")
# What streams on one machine must agree on to find each other.
_SHARED_SETTINGS = {
    "lab": {"SessionID": r".+"},
    "ports": {"MulticastPort": r"\d{4,5}", "BasePort": r"\d{4,5}", "PortRange": r"\d{1,4}"},
}
_DEFAULT_PORTS = {"MulticastPort": 16571, "BasePort": 16572, "PortRange": 32}  # liblsl's
_HIGHEST_PORT = 65_535


class _Config(configparser.ConfigParser):
    def __init__(self) -> None:
        super().__init__(interpolation=None)

    def optionxform(self, optionstr: str) -> str:
        return optionstr  # liblsl's keys are case-sensitive

    def __str__(self) -> str:
        self.write(text := io.StringIO())
        return text.getvalue()


def lab_config_file() -> str | None:
    """The file that liblsl itself would read."""
    usual = (Path("lsl_api.cfg"), Path.home() / "lsl_api" / "lsl_api.cfg", Path("/etc/lsl_api/lsl_api.cfg"))
    return os.environ.get("LSLAPICFG") or next((str(path) for path in usual if path.is_file()), None)


def discovery_config(lab_file: str | None, rig: Network) -> tuple[str, str]:
    """The config for liblsl, and a sentence on its reach. A scope in the lab's file overrules the rig's.

    liblsl answers a config that it cannot parse by searching the whole network, so it gets only text made here.
    """
    lab = _read(lab_file)
    scope = lab.get("multicast", "ResolveScope", fallback=None)
    peers = re.findall(r"[^\s,{}]+", lab.get("lab", "KnownPeers", fallback=""))
    lab_widens = scope not in (None, "machine") or bool(set(peers) - _LOOPBACK)
    rig_widens = rig.scope != "machine" or bool(set(rig.peers) - _LOOPBACK)
    if lab_widens or (rig_widens and scope is None):
        if rig_widens:
            everyone = ", ".join(dict.fromkeys(["127.0.0.1", *peers, *rig.peers]))
            lab.read_dict({"multicast": {"ResolveScope": scope or rig.scope}, "lab": {"KnownPeers": f"{{{everyone}}}"}})
            lab.read_dict({"log": {"level": lab.get("log", "level", fallback="-3")}})
        return str(lab), f"LSL discovery reaches the network, as {lab_file if lab_widens else 'the rig file'} asks."
    config = _Config()
    config.read_dict(_THIS_MACHINE)
    for section, keys in _SHARED_SETTINGS.items():
        config.read_dict({section: {key: value for key in keys if (value := lab.get(section, key, fallback=""))}})
    overruled = f" {lab_file} says so, which overrules the rig file." * rig_widens
    return str(config), f"LSL discovery stays on this machine.{overruled}"


def discovery_ports(config: str) -> Ports:
    """The ports that liblsl uses under a config that `discovery_config` made."""
    parsed = _Config()
    parsed.read_string(config)
    return _ports(parsed)


def _ports(config: _Config) -> Ports:
    numbers = {key: int(config.get("ports", key, fallback="") or usual) for key, usual in _DEFAULT_PORTS.items()}
    first = numbers["BasePort"]
    return Ports(shared=numbers["MulticastPort"], own=range(first, first + numbers["PortRange"]))


def _read(lab_file: str | None) -> _Config:
    lab = _Config()
    if lab_file:
        try:
            lab.read_string("\n".join(map(str.strip, Path(lab_file).read_text(encoding="utf-8-sig").splitlines())))
        except (OSError, ValueError, configparser.Error) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0].rstrip(".")
            raise InputError(f"Cannot use {lab_file}: {cause}. Correct it, or name another in LSLAPICFG.") from None
    if (scope := lab.get("multicast", "ResolveScope", fallback="machine")) not in _SCOPES:
        raise InputError(f"{lab_file} has ResolveScope = {scope}. Use one of: {', '.join(_SCOPES)}.")
    for section, patterns in _SHARED_SETTINGS.items():
        for key, pattern in patterns.items():
            if (value := lab.get(section, key, fallback="")) and not re.fullmatch(pattern, value):
                raise InputError(f"{lab_file} has {key} = {value}. Give a whole number, such as liblsl's default.")
    ports = _ports(lab)
    if max(ports.shared, ports.own.stop - 1) > _HIGHEST_PORT:
        raise InputError(f"{lab_file} asks for ports above {_HIGHEST_PORT}. Lower the numbers under [ports].")
    return lab
