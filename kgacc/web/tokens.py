"""The token file: one bare token, or a line for each person with a token, a name and a role."""

import hmac
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, cast, get_args

from ..core.errors import SettingsError
from ..text_files import read_text_file

Role = Literal["viewer", "labeller", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
_SHORTEST_TOKEN, _LONGEST_NAME = 8, 100
# The name in the middle may hold separators.
_LINE = re.compile(r'"?([^\s,;"]+)"?[\s,;]++"?(.*[^\s,;"])"?[\s,;]++"?(\w+)"?[\s,;]*')
_LONGEST_LINE = 1000
_HEADER = ["token", "name", "role"]


@dataclass(frozen=True)
class Person:
    """Whoever has a bare token has no name, and may use any."""

    token: str = field(repr=False)
    name: str | None = None
    role: Role = "admin"


def bare_token(text: str) -> list[Person]:
    if len(text) < _SHORTEST_TOKEN:
        raise SettingsError(f"the token needs at least {_SHORTEST_TOKEN} characters")
    return [Person(text)]


def holder(people: Sequence[Person], token: str) -> Person | None:
    given = token.strip().encode(errors="replace")
    return next((x for x in people if hmac.compare_digest(given, x.token.encode(errors="replace"))), None)


class TokenFile:
    """The file of tokens. It is read for every request, so removing a line ends that access at once."""

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        self._path, self._tell, self._text = path, tell, read_text_file(path).rstrip()
        self._is_bare = _is_bare(self._text)
        self._people, faults = self._parse()
        if faults or not self._people:
            raise SettingsError(faults[0] if faults else f"{path} has no tokens")

    def __call__(self) -> Sequence[Person]:
        """The people in it now. A line that has become wrong lets nobody in, and the others go on."""
        try:
            text, faults = read_text_file(self._path).rstrip(), []
        except SettingsError as error:
            text, faults = "", [str(error)]
        if text != self._text:
            self._text, self._is_bare = text, self._is_bare and _is_bare(text)
            self._people, faults = self._parse() if text else ([], faults)
            for fault in faults:
                self._tell(f"Warning: {fault}")
        return self._people

    def _parse(self) -> tuple[list[Person], list[str]]:
        """The people, and what is wrong with the other lines. No message holds a token."""
        people, faults = dict[str, Person](), []
        for number, line in enumerate(map(str.strip, self._text.splitlines()), 1):
            if not line or (not self._is_bare and (line.startswith("#") or _words(line) in ([], _HEADER))):
                continue
            try:
                [person] = bare_token(line) if self._is_bare else [_person(line)]
                if people.setdefault(person.token, person) != person:
                    raise SettingsError("an earlier line gives this token to someone else")
            except SettingsError as error:
                faults.append(f"{self._path}, line {number}: {error}")
        return list(people.values()), faults


def _is_bare(text: str) -> bool:
    """Is it one token, which may hold spaces? A header, a comment or a line with a role never is."""
    words = _words(text := text.strip())
    has_role = len(words) > 2 and get_close_matches(words[-1], ROLES, cutoff=0.8)
    return not ("\n" in text or has_role or words == _HEADER or text.startswith("# "))


def _words(line: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', line.lower())


def _person(line: str) -> Person:
    if not (match := len(line) <= _LONGEST_LINE and _LINE.fullmatch(line)):
        raise SettingsError("expected a token, a name and a role, with spaces, tabs or commas between")
    token, name, role = match[1], " ".join(match[2].split()), match[3].lower().replace("labeler", "labeller")
    if role not in ROLES:
        raise SettingsError(f"the last word must be a role: {', '.join(ROLES)}")
    if len(name) > _LONGEST_NAME:
        raise SettingsError(f"a name has at most {_LONGEST_NAME} characters")
    return Person(bare_token(token)[0].token, name, cast(Role, role))
