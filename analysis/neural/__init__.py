"""The neural analysis of Peters et al. 2017. docs/decoding.md has the method.

`recordings` cuts trials out of files and `live` out of a stream. Both pass each through `filters`, and `features`,
`decoding`, `rules` and `effects` then make the same numbers of either. `verdicts.neural_rule` judges the effects.

A file goes through `finding`, a reader (`xdf_source` or `mne_source`), `pairing` and `joining`. `channels` and
`waveforms` tell which of its channels record the brain.
"""

from ...core.errors import InputError

try:
    import mne  # noqa: F401
    import sklearn  # noqa: F401
except ImportError:
    raise InputError(
        'Neural data need MNE and scikit-learn. In the howsure folder, run: pip install ".[neural]"'
    ) from None

from .features import Features, extract
from .recordings import read_recordings
from .report import write_decoded
from .result import Decoded, decode
from .run import decode_files
from .settings import DecodeSettings

__all__ = [
    "DecodeSettings",
    "Decoded",
    "Features",
    "decode",
    "decode_files",
    "extract",
    "read_recordings",
    "write_decoded",
]
