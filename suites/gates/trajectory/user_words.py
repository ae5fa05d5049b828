"""What the user has said so far. No question reads a message twice."""

import re
from collections.abc import Callable, Hashable

from .targets import Target, pattern_of_its_sort
from .vocabulary import actions_named, actions_requested
from .word_index import WordIndex


class UserWords:
    def __init__(self) -> None:
        self._index = WordIndex()
        self._lowered = bytearray()
        self._read: dict[Hashable, int] = {}  # for each question answered with no, how far it has read
        self._answered_yes: set[Hashable] = set()

    def add(self, message: str) -> None:
        self._index.add(message)
        self._lowered += f"{message.lower()}\n".encode(errors="surrogatepass")

    def match(self, pattern: re.Pattern[str], keys: list[str]) -> bool:
        index = self._index
        return self._ask(pattern, len(index), lambda since: any(index.search(pattern, keys, since)))

    def contain(self, text: str) -> bool:
        data, said = text.lower().encode(errors="surrogatepass"), self._lowered
        return self._ask(data, len(said), lambda since: said.find(data, since) >= 0)

    def ask_for(self, actions: frozenset[str]) -> bool:
        return self._any(
            ("asks", actions), lambda text: any(actions & actions_requested(one) for one in text.split("\n"))
        )

    def name(self, actions: frozenset[str]) -> bool:
        return self._any(("names", actions), lambda text: actions & actions_named(text))

    def give_one_like(self, target: Target) -> bool:
        pattern = pattern_of_its_sort(target)
        return self._any(("gives", pattern), pattern.search)

    def _any(self, question: Hashable, test: Callable[[str], object]) -> bool:
        messages = self._index.texts
        return self._ask(question, len(messages), lambda since: any(map(test, messages[since:])))

    def _ask(self, question: Hashable, end: int, holds_since: Callable[[int], bool]) -> bool:
        """A later message can turn a no into a yes, but never a yes into a no."""
        if question not in self._answered_yes and holds_since(self._read.get(question, 0)):
            self._answered_yes.add(question)
        self._read[question] = end
        return question in self._answered_yes
