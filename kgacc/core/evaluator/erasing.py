"""Rewrites the evaluator's rows for an erasure. The graph must have lost the term first.

An owner may erase what was found wrong, which is a fix like any other. So where a sample is frozen, an erased
triple with a verdict stays as a count, without its text. The others leave as if they had never been there.
"""

from collections.abc import Callable, Iterable

import msgspec
from msgspec.structs import replace

from ..analysis.change_sample import ChangeSample
from ..analysis.marks import put_part, read_part, stored_marks
from ..analysis.snapshot import Snapshot
from ..erasure import ERASED, Erasure
from ..identity import entity_of, name_key, triple_id
from ..journal import Entry, add_entries, stored_entries
from ..labels.labels import Labels
from ..labels.sheets import stored_sheets
from ..labels.votes import ERASED_STATES, Terms, Vote, extend_trail, stored_votes
from ..sampling.observations import Fact, Observation, Wave
from ..sampling.panel import Checkpoint, Panel
from ..sampling.sketch import Sketch
from ..storage import keys
from ..storage.store import Changes, Store, encode, read_all, removal
from .glossary import stored_term_names
from .omissions import stored_refusals
from .panel_store import PanelStore

# A fact as it may be kept, or None.
Clean = Callable[[Fact], Fact | None]
_BY_ID = (keys.ISSUED, keys.JUDGEMENT, keys.SCORE, keys.GONE, keys.QUEUED_FINDING, keys.RETURNED)


def erase(store: Store, labels: Labels, erasure: Erasure, now: float) -> None:
    """Remove what the erasure takes from the verdicts, the samples, the log and the refusals."""
    ids = _erase_term(store, labels, erasure, now) if erasure.term else set()

    def kept(id_: str, by: str, vote: Vote) -> Vote | None:
        kind, comment, correction = map(erasure.kept, (vote.kind, vote.comment, vote.correction))
        clean = replace(
            vote, kind=kind, comment=None if by == erasure.labeller else comment, correction=correction
        )
        return None if id_ in ids or erasure.takes_entity(id_) else clean

    for id_, by, vote in list(stored_votes(store)):
        if (clean := kept(id_, by, vote)) != vote or by == erasure.labeller:
            labels.rewrite(id_, by, erasure.alias if by == erasure.labeller else by, clean)
    labels.totals.save()
    extend_trail(store, None)
    changes: Changes = {}
    for id_, by, vote in stored_votes(store, kind=keys.RETRACTED):
        if kept(id_, by, vote) != vote or by == erasure.labeller:
            changes[keys.RETRACTED + id_.encode() + by.encode()] = None
    for key, entry in stored_entries(store).items():
        if erasure.entry(entry) != entry:
            changes[keys.JOURNAL + key] = encode(erasure.entry(entry))
    refusals = stored_refusals(store)
    refusals.latest = [
        x for x in refusals.latest if not any(map(erasure.is_in, (x.place, x.reason, x.excerpt)))
    ]
    store.write({**changes, keys.REFUSALS: msgspec.json.encode(refusals)})
    text = "a term" if erasure.term else f"a labeller, who is now {erasure.alias}"
    add_entries(store, [erasure.entry(Entry(now, "erase", text, erasure.by))])
    if erasure.labeller:
        stored_sheets(store).put({name_key(erasure.labeller): None})


def _erase_term(store: Store, labels: Labels, erasure: Erasure, now: float) -> set[str]:
    """Returns the ids of the triples that hold it."""
    ids, changes = set[str](), Changes()
    for id_, terms in read_all(store, keys.ISSUED, Terms).items():
        if erasure.takes(terms.s, terms.o):
            ids.add(id_)
        elif erasure.is_in(terms.evidence):
            changes[keys.ISSUED + id_.encode()] = encode(replace(terms, evidence=None))
    for term, named in stored_term_names(store).items():
        if erasure.is_term(term) or any(map(erasure.is_in, msgspec.structs.astuple(named))):
            changes[keys.TERM_NAME + term.encode()] = None
    changes |= removal(store, keys.NAME_SEEN + name_key(erasure.term or "")) | removal(store, keys.UNASKED)

    def clean(fact: Fact) -> Fact | None:
        if fact.id in ids or not (kept := erasure.fact(fact)):
            ids.add(fact.id)
            return None
        return kept

    letters, numbers = {state: letter for letter, state in ERASED_STATES.items()}, dict[str, int]()

    def counted(fact: Fact) -> Fact | None:
        if (kept := clean(fact)) or not (letter := letters.get(labels.verdict(fact.id))):
            return kept
        # They are numbered as they come, so that no hash of their text is left.
        entity, triple = (numbers.setdefault(x, len(numbers)) for x in (entity_of(fact.id), fact.id))
        subject = f"{ERASED} {now} {entity}"
        id_ = letter + triple_id(subject, "", str(triple))[1:]
        return Fact(0, id_, subject, fact.p, "", fact.stratum, None, fact.source, fact.batch, fact.score)

    panels = PanelStore(store)
    for name, panel in list(panels.items()):
        panels.put(name, _panel(panel, counted, erasure))
    for name in stored_marks(store):
        _mark(store, name, clean, counted)
    rows = [prefix + id_.encode() for prefix in _BY_ID for id_ in ids]
    store.write(
        changes | {key: None for key, row in zip(rows, store.get_many(rows), strict=True) if row is not None}
    )
    return ids


def _facts(facts: Iterable[Fact], clean: Clean) -> list[Fact]:
    return list(filter(None, map(clean, facts)))


def _by_id(facts: Iterable[Fact], clean: Clean) -> dict[str, Fact]:
    return {fact.id: fact for fact in _facts(facts, clean)}


def _observations(observations: Iterable[Observation], clean: Clean) -> list[Observation]:
    return [replace(one, facts=facts) for one in observations if (facts := _facts(one.facts, clean))]


def _wave(wave: Wave, clean: Clean) -> Wave:
    draws, adds, deletes = (_observations(own, clean) for own in (wave.draws, wave.adds, wave.deletes))
    return Wave(wave.sizes, draws, adds, deletes, wave.opinions if len(draws) == len(wave.draws) else None)


def _panel(panel: Panel, clean: Clean, erasure: Erasure) -> Panel:
    return replace(
        panel,
        checkpoint=panel.checkpoint and _checkpoint(panel.checkpoint, clean, erasure),
        shown={fact.id: one._replace(fact=fact) for one in panel.shown.values() if (fact := clean(one.fact))},
        asked=_by_id(panel.asked.values(), clean),
        waves=[_wave(wave, clean) for wave in panel.waves],
    )


def _checkpoint(then: Checkpoint, clean: Clean, erasure: Erasure) -> Checkpoint:
    kept = {x.id: fact for x in (*then.facts.values(), *then.missing) if (fact := clean(x))}
    # A count has no key, so it cannot stand for others.
    kept = {id_: fact for id_, fact in kept.items() if fact.id == id_ or id_ in then.exact}

    def ids(before: Iterable[str]) -> list[str]:
        return [kept[id_].id for id_ in before if id_ in kept]

    draws = [(position, own) for position, before in then.draws if (own := ids(before))]
    return replace(
        then,
        facts={kept[id_].id: kept[id_] for id_ in then.facts if id_ in kept},
        listed={subject: one for subject, one in then.listed.items() if not erasure.is_term(subject)},
        exact=frozenset(ids(then.exact)),
        missing=[kept[x.id] for x in then.missing if x.id in kept],
        draws=draws,
        shown=ids(then.shown),
        open=ids(then.open),
        opinions=then.opinions if len(draws) == len(then.draws) else None,
    )


def _mark(store: Store, name: str, clean: Clean, counted: Clean) -> None:
    # The snapshot comes last: it has no text, so it knows the erased triples only by the ids found so far.
    if (sketch := read_part(store, name, Sketch)) and (facts := _facts(sketch.facts, clean)) != sketch.facts:
        put_part(store, name, replace(sketch, facts=facts))
    if contrast := read_part(store, name, ChangeSample):
        added, removed, kept = (_facts(own, clean) for own in contrast.kinds)
        were = _by_id(contrast.were.values(), clean)
        if (cleaned := replace(contrast, added=added, removed=removed, kept=kept, were=were)) != contrast:
            put_part(store, name, cleaned)
    if snapshot := read_part(store, name, Snapshot):
        groups = []
        for group in snapshot.groups:
            used, spare = (
                _observations(own, counted) for own in (group.draws[: group.used], group.draws[group.used :])
            )
            waves = [_wave(wave, counted) for wave in group.waves]
            groups.append(replace(group, used=len(used), draws=used + spare, waves=waves))
        if groups != snapshot.groups:
            put_part(store, name, replace(snapshot, groups=groups))
