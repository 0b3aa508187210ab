"""liblsl, confined before its first use."""

from ..core.errors import InputError
from .reach import discovery_config, lab_config_file
from .rig import Network

try:
    import pylsl
except RuntimeError as error:
    raise InputError(
        "This system's pylsl came without liblsl. Install liblsl 1.17.7 or later, and set PYLSL_LIB to its path."
    ) from error

clock = pylsl.local_clock
_reach = ""


def configure(rig: Network | None = None) -> str:
    """Set liblsl's reach, and say what it is. Only the first call counts, as liblsl reads its config once."""
    global _reach
    if not _reach:
        config, _reach = discovery_config(lab_config_file(), rig or Network())
        pylsl.set_config_content(config)
    return _reach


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
