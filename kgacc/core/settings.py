"""Settings, and which of them may change once there is a sample."""

import math
import shlex
from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta

from .errors import SettingsError, explain
from .normal import normal
from .records.fields import Tag, Term
from .records.name import WEB_LINK
from .records.times import DAY_SECONDS, period_name

# A draw of a larger entity is not a task that one person can do.
MAX_M = 1000
MAX_JUDGE_DRAWS = 20_000
DEFAULT_KS = (20, 50, 100)
UNSTRATIFIED = "all"
UNTAGGED = "(none)"
NAME_PREDICATES = (
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
    "skos:prefLabel",
    "rdfs:label",
    "schema:name",
    "foaf:name",
)
# Labels and fixes are tied to the draws that these give.
FIXED = ("seed", "m", "normalise")

Margin = Annotated[float, Meta(ge=0.001, lt=0.5)]
Share = Annotated[float, Meta(ge=0.001, le=1)]
Floor = Annotated[float, Meta(ge=0.001, le=0.999)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]


class Shape(msgspec.Struct, array_like=True, frozen=True):
    """The settings that decide which reservoirs exist, and what is drawn from them."""

    seed: int
    m: int
    stratify_by: str | None
    score_bands: tuple[float, ...]


class Attributed(Protocol):
    p: str
    source: str | None
    batch: str | None
    score: float | None
    weight: float | None

    @property
    def time(self) -> float | str | None: ...


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """See docs/reference/settings.md."""

    epsilon: Margin = 0.05
    confidence: Annotated[float, Meta(ge=0.5, lt=1)] = 0.95
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    stratify_by: Literal["source", "batch", "predicate", "score", "day", "week", "weight"] | None = None
    score_bands: tuple[float, ...] = (0.5, 0.7, 0.9)
    m: Annotated[int, Meta(ge=1, le=MAX_M)] | None = 3
    pool_share: Share = 0.02
    stratum_epsilon: Margin | None = None
    large_share: Share = 0.005
    margins: dict[str, Margin] = {}
    unsure: Literal["bounds", "wrong", "skip"] = "bounds"
    budget_hours: Amount | None = None
    entity_seconds: Amount = 45.0
    triple_seconds: Amount = 25.0
    publish_changes: bool = True
    recall_k: tuple[Annotated[int, Meta(ge=1, le=100_000)], ...] = DEFAULT_KS
    reviewers: Annotated[tuple[Annotated[str, Meta(max_length=1024)], ...], Meta(max_length=100)] = ()
    label_max_age_days: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    name_predicates: Annotated[tuple[Term, ...], Meta(max_length=100)] = NAME_PREDICATES
    languages: Annotated[tuple[Annotated[str, Meta(max_length=64)], ...], Meta(max_length=100)] = ("en",)
    links: Annotated[dict[Tag, str], Meta(max_length=100)] = {}
    assist: Literal["judge", "score", "labellers"] | None = None
    judge_draws: Annotated[int, Meta(ge=1, le=MAX_JUDGE_DRAWS)] | None = None
    floor: Floor | None = None
    stratum_floor: Floor | None = None
    floor_epsilon: Margin = 0.02
    ask_deleted: bool = False
    quorum: Annotated[int, Meta(ge=1, le=10)] | Literal["auto"] = "auto"
    double_share: Annotated[float, Meta(ge=0, le=1)] | None = None
    window_days: Annotated[int, Meta(ge=1, le=366)] | None = None
    normalise: bool = False

    def __post_init__(self) -> None:
        bands = list(self.score_bands)
        if not bands or not all(map(math.isfinite, bands)) or bands != sorted(set(bands)):
            raise ValueError("score_bands: expected one or more rising numbers, such as 0.5,0.7,0.9")
        if not 1 <= len(self.recall_k) <= 20:
            raise ValueError("recall_k: expected from 1 to 20 numbers, such as 20,50,100")
        if self.stratify_by is None and (self.margins or self.stratum_epsilon):
            raise ValueError("a margin on strata needs stratify_by: give that, or none for the margins")
        if self.stratify_by is None and self.stratum_floor:
            raise ValueError("stratum_floor needs stratify_by")
        if self.assist == "labellers" and not self.reviewer_names:
            raise ValueError("assist=labellers gives the reviewers' figure, so it needs reviewers: name one")
        if not all(map(WEB_LINK.fullmatch, self.links.values())):
            raise ValueError("links: expected http or https addresses, such as https://example.org/{}")

    @property
    def draw_size(self) -> int:
        return self.m or MAX_M

    @property
    def reviewer_names(self) -> frozenset[str]:
        return frozenset([name.strip() for name in self.reviewers]) - {""}

    @property
    def has_judge_tasks(self) -> bool:
        return self.assist in ("judge", "labellers")

    @property
    def form(self) -> Callable[[str], str]:
        """The function from a term to the form by which it is known."""
        return normal if self.normalise else str

    @property
    def shape(self) -> Shape:
        bands = self.score_bands if self.stratify_by == "score" else ()
        return Shape(self.seed, self.draw_size, self.stratify_by, bands)

    def hours(self, entities: float, triples: float) -> float:
        return (entities * self.entity_seconds + triples * self.triple_seconds) / 3600

    def band(self, score: float | None) -> str:
        if score is None:
            return UNTAGGED
        edges = self.score_bands
        at = bisect_right(edges, score)
        if at == 0:
            return f"<{edges[0]}"
        return f">={edges[-1]}" if at == len(edges) else f"{edges[at - 1]}..{edges[at]}"

    def stratifier(self) -> Callable[[Attributed], str]:
        """The function from a triple to the name of its stratum."""
        by_setting: dict[str | None, Callable[[Attributed], str]] = {
            None: lambda _: UNSTRATIFIED,
            "source": lambda triple: triple.source or UNTAGGED,
            "batch": lambda triple: triple.batch or UNTAGGED,
            "predicate": lambda triple: triple.p,
            "score": lambda triple: self.band(triple.score),
            "day": lambda triple: period_of(triple, "day"),
            "week": lambda triple: period_of(triple, "week"),
            "weight": lambda triple: _weight_band(triple.weight),
        }
        return by_setting[self.stratify_by]

    def margin(self, stratum: str, share: float) -> float | None:
        """The stratum's own margin, if it has one."""
        return self.margins.get(stratum, self.stratum_epsilon if share >= self.large_share else None)

    def floor_of(self, share: float) -> float | None:
        """The floor of a stratum with this share of the graph."""
        return self.stratum_floor if share >= self.large_share else None

    def stands_alone(self, stratum: str, share: float) -> bool:
        # A band of weight can be a tiny share of the triples, and most of the weight.
        is_large = share >= self.pool_share or self.stratify_by == "weight"
        return is_large or bool(self.margin(stratum, share) or self.floor_of(share))

    @property
    def finest_epsilon(self) -> float:
        return min(self.epsilon, self.floor_epsilon) if self.floor or self.stratum_floor else self.epsilon

    @property
    def smallest_own_share(self) -> float:
        has_own = self.stratum_epsilon or self.stratum_floor
        return min(self.pool_share, self.large_share) if has_own else self.pool_share


def _weight_band(weight: float | None) -> str:
    """Bands end at the powers of four."""
    low = 4.0 ** ((math.frexp(weight or 1)[1] - 1) // 2)
    return f"{low:g}..{4 * low:g}" if weight else UNTAGGED


def period_of(triple: Attributed, by: str) -> str:
    """The day, week or month in which it entered the graph. Earlier formats did not keep that."""
    time = triple.time
    return period_name(time // DAY_SECONDS, by) if isinstance(time, float) and time else UNTAGGED


def resolve(stored: Settings | None, given: Mapping[str, Any], *, is_empty: bool = False) -> Settings:
    """Lay the given settings over the stored ones. Only an empty graph takes a change to the FIXED ones."""
    if isinstance(given.get("links"), str):
        given = {**given, "links": {"": given["links"]}}
    try:
        settings = msgspec.convert({**msgspec.structs.asdict(stored or Settings()), **given}, Settings)
    except msgspec.ValidationError as error:
        raise SettingsError(f"bad setting: {explain(error)}") from None
    for name in () if is_empty else FIXED:
        if stored and getattr(stored, name) != getattr(settings, name):
            raise SettingsError(
                f"{name} is {getattr(stored, name)} in the stored state, not {getattr(settings, name)}. "
                "It shapes the sample: leave it out, or start a new state with it."
            )
    return settings


def differences(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    """The values that differ, in words."""
    return "; ".join(
        f"{name} from {setting_text(name, before[name])} to {setting_text(name, value)}"
        for name, value in after.items()
        if value != before[name]
    )


def setting_text(name: str, value: object) -> str:
    """A setting's value as its option takes it."""
    if isinstance(value, dict):
        return ",".join(f"{key}={item}".removeprefix("=") for key, item in value.items()) or "none"
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "none"
    return "all" if name == "m" and value is None else str(value).lower()


def as_options(given: Mapping[str, object]) -> str:
    """The settings as they are typed after a command."""
    return shlex.join(f"--{x.replace('_', '-')}={setting_text(x, value)}" for x, value in given.items())
