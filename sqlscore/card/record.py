"""The base of everything that is stored in a card or a settings file."""

import msgspec


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, repr_omit_defaults=True):
    """Immutable, and strict: a field that this version does not know might have changed a score."""
