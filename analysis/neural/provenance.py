"""What `result.json` records about how a decoding was made."""

from typing import Any

from ..pipeline.provenance import software
from ..verdicts import neural_rule
from . import decoding, effects, features, filters, participant, pooling, waveforms
from .settings import DecodeSettings


def describe_method(settings: DecodeSettings) -> dict[str, Any]:
    """Return the user's `settings`, the fixed `constants` that each stage declares, and the `software`'s versions."""
    constants = {
        **filters.describe(),
        **waveforms.describe(),
        **features.describe(),
        **decoding.describe(),
        **participant.describe(),
        **pooling.describe(),
        **effects.describe(),
        **neural_rule.describe(),
    }
    return {"settings": settings.model_dump(), "constants": constants, "software": software("mne", "scikit-learn")}
