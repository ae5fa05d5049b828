"""Token totals by provider, in a form that is saved for `--resume`."""

from typing import Any, Literal, Self

import msgspec

from ...suites.errors import UserError
from .messages import Usage


class Account(msgspec.Struct, frozen=True, rename="camel"):
    reported: Usage = Usage()
    estimated: Usage = Usage()
    requests: int = 0
    unanswered: int = 0  # requests that may have been billed with no reply; charged under `estimated`

    def __add__(self, other: "Account") -> "Account":
        return Account(
            self.reported + other.reported,
            self.estimated + other.estimated,
            self.requests + other.requests,
            self.unanswered + other.unanswered,
        )

    @property
    def usage(self) -> Usage:
        return self.reported + self.estimated


class Spending(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    version: Literal[1] = 1
    providers: dict[str, Account] = {}

    @property
    def overall(self) -> Account:
        return sum(self.providers.values(), Account())

    @property
    def total(self) -> int:
        return self.overall.usage.total

    def plus(self, provider: str, charge: Account) -> "Spending":
        return Spending(
            providers={**self.providers, provider: self.providers.get(provider, Account()) + charge}
        )

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(self)
        return data

    @classmethod
    def from_data(cls, data: object) -> Self:
        cure = "Run again without --resume."
        try:
            spending = msgspec.convert(data, cls)
        except msgspec.ValidationError as error:
            raise UserError(f"the saved token spending cannot be read: {error}. {cure}") from None
        usages = [usage for one in spending.providers.values() for usage in (one.reported, one.estimated)]
        if any(min(usage.input_tokens, usage.output_tokens) < 0 for usage in usages):
            raise UserError(f"the saved token spending holds a negative count. {cure}")
        return spending
