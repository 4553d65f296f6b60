"""Lets ghosts go when a real clean-up would have taken them.

After fixes the sample has no wrong triples left for a clean-up to delete. So more triples leave the graph
than the sample accounts for, and this deficit is what the ghosts stand for.
"""

from collections.abc import Iterator, Mapping
from math import sqrt

import msgspec

_DEVIATIONS = 3


class Account(msgspec.Struct, array_like=True):
    deficit: float = 0.0
    variance: float = 0.0
    # The part of the deficit for which ghosts have been ended.
    paid: float = 0.0

    @property
    def owed(self) -> float:
        return self.deficit - self.paid


class Ledger(msgspec.Struct, array_like=True):
    """An account for each group, kept from the window `since`."""

    since: int = 0
    accounts: dict[str, Account] = {}

    def book_deletes(self, group: str, deletes: int, triples: int) -> None:
        account = self.accounts.setdefault(group, Account())
        # What is known of triples that have since gone no longer counts.
        kept = max(0.0, 1 - deletes / triples)
        account.deficit = account.deficit * kept + deletes
        account.variance *= kept * kept
        account.paid *= kept

    def book_sampled(self, weights: Mapping[str, float], sign: int = 1) -> None:
        """What one entity's sampled triples that left stand for, by group. A sign of -1 takes it back."""
        for group, weight in weights.items():
            if account := self.accounts.get(group):
                account.deficit -= sign * weight
                account.variance = max(0.0, account.variance + sign * weight * weight)

    def excuse(self, group: str, triples: float) -> None:
        """These deletes need no explaining."""
        if account := self.accounts.get(group):
            account.deficit -= triples

    def overdrawn(self, unit: float = 0) -> Iterator[str]:
        """The groups whose deficit chance does not explain, where one ghost stands for `unit` triples."""

        def beyond_chance(*accounts: Account) -> bool:
            variance = sum(account.variance for account in accounts) + unit * unit / 2
            return sum(account.deficit for account in accounts) > _DEVIATIONS * sqrt(variance)

        together = beyond_chance(*self.accounts.values())
        return (g for g, own in self.accounts.items() if own.owed > 0 and (together or beyond_chance(own)))
