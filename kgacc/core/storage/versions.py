"""What kgacc stores has three versions, which rise apart. See docs/architecture.md."""

from ..errors import StateError

# Rows, their keys, and the hashes in them. Raise it together with a step in `migrations.steps`.
ROWS_VERSION = 4
# Raise it when a setting is added, or changes its meaning.
SETTINGS_VERSION = 3


def check_version(found: int, newest: int, where: str) -> None:
    if not 1 <= found <= newest:
        raise StateError(
            f"{where} has format version {found}, and this kgacc reads up to version {newest}: upgrade kgacc"
        )
