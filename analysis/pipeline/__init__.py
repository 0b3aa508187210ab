"""From a dataset to the tables of a fit."""

# Importing a family's module registers it. These are the families that come with howsure.
from ..individual import family as _individual  # noqa: F401
from ..rtnet import family as _strategies  # noqa: F401
from ..sdt import family as _sdt  # noqa: F401
