"""liblsl, confined before its first use."""

from typing import NamedTuple
from xml.etree import ElementTree

from ..core.errors import InputError
from .discovery import Relay, search_like_a_recorder
from .reach import discovery_config, discovery_ports, lab_config_file
from .rig import Network

try:
    import pylsl
except RuntimeError as error:
    raise InputError(
        "This system's pylsl came without liblsl. Install liblsl 1.17.7 or later, and set PYLSL_LIB to its path."
    ) from error

clock = pylsl.local_clock


class _Setup(NamedTuple):
    reach: str
    relay: Relay


_setup: _Setup | None = None


def _set_up(rig: Network | None = None) -> _Setup:
    global _setup
    if _setup is None:
        config, reach = discovery_config(lab_config_file(), rig or Network())
        pylsl.set_config_content(config)
        relay = Relay(discovery_ports(config))
        relay.start()
        _setup = _Setup(reach, relay)
    return _setup


def configure(rig: Network | None = None) -> str:
    """Set liblsl's reach, and say what it is. Only the first call counts, as liblsl reads its config once."""
    return _set_up(rig).reach


def open_outlet(name: str, kind: str, source_id: str, **description: str) -> pylsl.StreamOutlet:
    """An outlet of one text channel, at an irregular rate. The keywords go into the stream's description."""
    relay = _set_up().relay
    info = pylsl.StreamInfo(name, kind, 1, pylsl.IRREGULAR_RATE, pylsl.cf_string, source_id)
    for key, value in description.items():
        info.desc().append_child_value(key, value)
    try:
        outlet = pylsl.StreamOutlet(info)
    except RuntimeError:
        raise InputError(
            "LSL could not open a stream. Close other LSL programs, which may hold all its ports."
        ) from None
    described = ElementTree.fromstring(outlet.get_info().as_xml())
    relay.include(int(described.findtext("v4service_port", "0")))
    return outlet


def visible_to_recorders(source_ids: set[str], seconds: float) -> set[str]:
    """Those of the streams that a recorder on this machine, with no config, would find within this time."""
    return search_like_a_recorder(source_ids, _set_up().relay.ports.shared, seconds)
