"""The erase command."""

import sys

import click

from ...jobs.erasing import Plan
from ...phrasing.words import count
from ..help import explained
from ..options import person
from ..target import Target, target_options
from ..terminal import note, say
from ..text import triple_line


@explained(
    {
        "kgacc erase --term http://example.org/ada": "Erase all that is about this entity.",
        "kgacc erase --labeller 'desk 1'": "Make this person's verdicts anonymous.",
    }
)
@click.option("--term", metavar="TERM", help="Remove all that has this as its subject or object.")
@click.option(
    "--labeller", metavar="NAME", help="Replace this name and drop its comments. The verdicts stay."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@target_options()
def erase(target: Target, term: str | None, labeller: str | None, yes: bool) -> None:
    """Erase a term or a labeller for good."""
    if bool(term) == bool(labeller := (labeller or "").strip() or None):
        raise click.UsageError("give --term or --labeller")
    if term and term.startswith("<") and term.endswith(">") and "://" in term:
        term = term[1:-1]
    with target.open_as_stored() as runner:
        plan = Plan(runner, term or None, labeller, person())
        _show(plan)
        if not (yes or sys.stdin.isatty()):
            note("Nobody may be there to answer: --yes goes on without asking.")
        if not yes:
            click.confirm("This cannot be undone. Erase it?", abort=True)
        plan.carry_out()
        leftovers = runner.leftovers(plan.erasure)
        done = "Erased from the tables, but not yet from Kafka's disks" if leftovers else "Erased"
        click.echo(f"{done}. Backups, exports and reports that were made earlier still hold it.")
        for line in leftovers:
            click.echo(line)


def _show(plan: Plan) -> None:
    erasure, counts = plan.erasure, +plan.counts
    if erasure.labeller:
        verdicts = count(counts.pop("verdict", 0), "verdict")
        click.echo(f"The name on {verdicts} becomes {erasure.alias!r}. Its retracted verdicts go.")
    if erasure.names:
        say(f"It is also sought as {', '.join([f'{x!r:.100}' for x in erasure.names[:5]])}.")
    if others := counts.pop("other text", 0):
        click.echo(f"It is mentioned in {count(others, 'other text')}, such as evidence, which will go too.")
    if counts:
        click.echo(f"This removes {', '.join([count(n, noun) for noun, n in counts.items()])}.")
    elif erasure.term and not others:
        click.echo(
            "Nothing in the graph or the labels has it. Marks and earlier samples are cleared all the same."
        )
    for delta in plan.examples:
        click.echo(f"  {triple_line(delta)}")
    if plan.remains:
        listed = ", ".join([f"{text!r:.200}" for text in sorted(plan.remains)])
        say(f"It stays where it is only part of a term or word, or names a source, as in {listed}.")
