"""Works out what an erasure will take, and then carries it out, on either runner."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from itertools import count as numbers

from msgspec.structs import replace

from ..core.erasure import Erasure, parse_erasure
from ..core.inputs import DELTAS, GOLD, NAMES
from ..core.names import OWN_NAME, text_of
from ..core.records.delta import Delta, Naming
from ..core.records.fields import TERM_LENGTH
from ..core.records.name import Name
from ..core.shard.names import stored_namings
from ..core.storage.store import CHUNK
from ..phrasing.terms import shown_term
from ..runners.protocol import Runner
from ..runners.view import State

_EXAMPLES, _MOST_NAMES = 5, 1000
_NAMINGS = dataclasses.replace(DELTAS, stored=stored_namings)


class Plan:
    """`counts` says how many of each thing go. `remains` has some terms that stay, and hold the text."""

    def __init__(self, runner: Runner, term: str | None, labeller: str | None, by: str | None) -> None:
        self._runner, state = runner, runner.state()
        self._reviewers = state.settings.reviewer_names
        taken = {name for votes in state.labels.votes.values() for name in votes}
        alias = next(name for n in numbers(1) if (name := f"erased {n}") not in taken) if labeller else ""
        erasure = parse_erasure({"term": term, "labeller": labeller, "alias": alias, "by": by})
        erasure.normalise = state.settings.normalise
        if term:
            erasure.names = _names_of(term, erasure, runner, state)
        self.erasure = erasure
        self.counts: Counter[str] = Counter()
        self.examples: list[Delta] = []
        self.remains: set[str] = set()
        self._deltas, self._gold, self._names = list[Delta](), list[Delta](), list[Name]()
        if term:
            self._search(erasure, term)
            self._note_remains(state.analysis.marks)
        for label in state.labels:
            is_taken = erasure.takes(label.s, label.o) or erasure.takes_entity(label.id)
            self.counts["verdict"] += is_taken or label.by == labeller
            self.counts["comment"] += bool(label.comment and label.by == labeller)
            notes = label.kind, label.comment, label.correction
            self.counts["other text"] += not (is_taken or label.by == labeller) and any(
                map(erasure.is_in, notes)
            )
            if term and not is_taken:
                self._note_remains([label.s, label.p, label.o, label.by, *map(erasure.kept, notes)])
        tasks = (*state.tasks, *state.comparison_tasks)
        self.counts["open task"] = sum([any(erasure.takes(t.s, t.o) for t in task.triples) for task in tasks])
        rejected = runner.view().refusals.latest
        self.counts["rejection"] = sum([erasure.is_in(f"{x.place} {x.reason} {x.excerpt}") for x in rejected])

    def carry_out(self) -> None:
        """Each step can be repeated, so an interrupted erasure is finished by running it again."""
        runner, erasure = self._runner, self.erasure
        if erasure.labeller in self._reviewers:
            # The alias takes over, so that the verdicts keep their weight.
            names = sorted(self._reviewers - {erasure.labeller} | {erasure.alias})
            runner.configure({"reviewers": tuple(names)}, erasure.by)
        for start in range(0, len(self._deltas), CHUNK):
            runner.apply(DELTAS, self._deltas[start : start + CHUNK])
        if self._gold:
            runner.apply(GOLD, self._gold)
        if self._names:
            runner.apply(NAMES, self._names)
        runner.erase(erasure)

    def _search(self, erasure: Erasure, term: str) -> None:
        last = None
        for x in self._runner.stored(DELTAS):
            # A triple that is in several graphs comes once for each.
            is_new, last = last != (terms := (x.s, x.p, x.o)), terms
            if erasure.takes(x.s, x.o):
                self._deltas.append(Delta(*terms, "delete", graph=x.graph))
                self.counts["triple"] += is_new
                self.examples += [x] * (is_new and len(self.examples) < _EXAMPLES)
                continue
            stay = [*terms, x.source, *getattr(x, "other_sources", ()), x.batch, x.graph, *(x.tags or ())]
            others = [x.evidence, *(x.tags or {}).values()]
            # One search rules out nearly every triple.
            if not erasure.is_part_of("\n".join(filter(None, stay + others))):
                continue
            if any(map(erasure.is_in, others)):
                evidence = "" if erasure.is_in(x.evidence) else None
                self._deltas.append(
                    Delta(*terms, evidence=evidence, graph=x.graph, tags=erasure.tags(x.tags))
                )
                self.counts["other text"] += is_new
            self._note_remains([*stay, *map(erasure.kept, others)])
        # The names that came from label triples which a filter kept out of the graph.
        self._deltas += [Naming(term, op="delete")] * (len(term) <= TERM_LENGTH)
        for x in self._runner.stored(_NAMINGS):
            if not erasure.is_term(x.s) and erasure.is_in(text_of(x.o or "")[0]):
                self._deltas.append(replace(x, op="delete"))
                self.counts["other text"] += 1
            elif not erasure.is_term(x.s):
                self._note_remains([x.s, x.o])
        for x in self._runner.stored(GOLD):
            if erasure.takes(x.s, x.o):
                self._gold.append(replace(x, op="delete"))
            else:
                self._note_remains([x.s, x.p, x.o])
        self.counts["gold triple"] = len(self._gold)
        for one in self._runner.stored(NAMES):
            texts = one.name, one.description, one.url
            if erasure.is_term(one.term):
                self._names.append(Name(one.term, None, None, None, one.language))
                self.counts["name"] += 1
                continue
            name, description, url = map(erasure.kept, texts)
            if any(map(erasure.is_in, texts)):
                self._names.append(Name(one.term, name, description, url, one.language))
                self.counts["other text"] += 1
            self._note_remains([one.term, name, description, url])

    def _note_remains(self, texts: Iterable[str | None]) -> None:
        if len(self.remains) < _EXAMPLES:
            self.remains.update(text for text in texts if text and self.erasure.is_part_of(text))


def _names_of(term: str, erasure: Erasure, runner: Runner, state: State) -> tuple[str, ...]:
    """All that the term is called: in names that were given, in label triples, and on the pages."""
    predicates = {OWN_NAME, *state.settings.name_predicates}
    labels = chain(runner.stored(_NAMINGS), runner.stored(DELTAS))
    names = {text_of(x.o or "")[0] for x in labels if erasure.is_term(x.s) and x.p in predicates}
    names |= {x.name or "" for x in runner.stored(NAMES) if erasure.is_term(x.term)}
    names |= {shown_term(term, term_names).text for term_names in (state.term_names, {}) if term[0] != '"'}
    return tuple(sorted([name for name in names - {term} if name.strip()])[:_MOST_NAMES])
