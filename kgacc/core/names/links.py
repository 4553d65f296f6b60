"""Turns an id into a link, by the setting `links`."""

import re
from collections.abc import Mapping
from urllib.parse import quote

_PLACEHOLDER = re.compile(r"\{(?:id|term)?\}")
_ID = re.compile(r'[^\s"]{1,200}')


def link(term: str, templates: Mapping[str, str]) -> str | None:
    """The longest prefix decides. One that ends in a colon or a slash is no part of the id."""
    prefix = max((prefix for prefix in templates if term.startswith(prefix)), key=len, default=None)
    if prefix is None or not _ID.fullmatch(term) or (not prefix and "://" in term):
        return None
    id_ = quote(term.removeprefix(prefix) if prefix.endswith((":", "/")) else term, safe="/:")
    url, count = _PLACEHOLDER.subn(lambda _: id_, templates[prefix])
    return url if count else url + id_
