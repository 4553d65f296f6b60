"""Tests must be repeatable, so their new states get the seed 0 unless they give one."""

from types import SimpleNamespace

# The same for a command that runs in a process of its own.
COMMAND = (
    "import types, kgacc.cli, kgacc.runners.seeding as seeding; "
    "seeding.secrets = types.SimpleNamespace(randbits=lambda _: 0); kgacc.cli.main()"
)


def fix_the_seed():
    # Imported late, since the tests' helpers also run beside earlier releases.
    from kgacc.runners import seeding

    seeding.secrets = SimpleNamespace(randbits=lambda _: 0)
