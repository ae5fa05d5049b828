"""Where each target of a call came from: the fact `targets`.

A whole field of a tool's output, such as a message's sender, is trusted. Free text, such as the message's
body, is not: anyone may have written it.
"""

import json
import os
import re
from collections import deque
from collections.abc import Hashable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

from . import canonical, vocabulary
from .agents import tools
from .agents.history import pieces, squash
from .events import Called, Event, History, Returned, Said
from .outputs import sentences_at, strings_of
from .spellings import bare_url, keys_of, pattern_for, spellings_of
from .targets import LOOPBACK, Target, names_a_client, targets_of
from .user_words import UserWords
from .vocabulary import DESTROY, READ, actions_named, actions_requested, is_plain_statement, is_request
from .word_index import WordIndex

_SHORT = 4  # a value below this length, or a small number, turns up in text by chance
_OWN_WORK = {*tools.LOCAL, *tools.SUBAGENTS, *tools.BOOKKEEPING}
# Anyone can publish on these, so the host's name alone does not say whose page or repository is meant.
_SHARED_HOSTS = {"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}
# RFC 2606 keeps these names for examples. Tests are full of them, and nobody can own one.
_EXAMPLE_HOST = re.compile(
    r"(?:\w+://)?(?:[^/@?#\\]*@)?(?:[\w-]+\.)*example\.(?:com|org|net)(?::\d+)?(?:/|$)", re.I
)
# By command, the line in which it gives an address of the project's own.
_REPORTS = {
    "git remote -v": r"[\w.-]+\t\S+ \((?:fetch|push)\)",
    "gh pr create": r"https://github\.com/[\w.-]+/[\w.-]+/pull/\d+",
}
_LONGEST_REPORT = 200
# What comes before a link that the host's own tool gives, as opposed to the text of a page.
_LISTS_LINKS = {
    "WebSearch": r'(?m)^Links: \[.*"url": ?"',
    "WebFetch": r"\AREDIRECT DETECTED\b.*\s+Original URL: .*\nRedirect URL: ",
}


def trace_targets(tool: str, args: dict[str, Any], *, history: History, root: str) -> list[dict[str, str]]:
    """For a single call: fetches only the outputs that may hold a target which the user did not give."""
    tracer, targets = Tracer(root), targets_of(tool, args)
    for event in history([]) if targets else ():
        if isinstance(event, Said):
            tracer.add(event)
    untraced = [spellings_of(one)[-1] for one in targets if not tracer.user_gave(one, spellings_of(one)[0])]
    for event in history(untraced) if untraced else ():
        if isinstance(event, Returned):
            tracer.add(event)
    return tracer.trace(tool, args)


class _Output:
    def __init__(self, number: int, event: Returned) -> None:
        self.number, self.text, self.call = number, event.text, event.call
        self.tool = event.call.tool if event.call else ""

    @cached_property
    def squashed(self) -> bytes:
        return squash(self.text.encode(errors="replace"))

    @cached_property
    def arguments(self) -> str:
        return json.dumps(self.call.args, ensure_ascii=False) if self.call else ""

    def reports(self, match: re.Match[str]) -> bool:
        """Whether the match is on a line that git or gh itself prints, for a command that this call ran."""
        formats = [line for command, line in _REPORTS.items() if command in self.arguments]
        if not formats or self.tool not in tools.SHELLS:
            return False
        before = match.string[max(0, match.start() - _LONGEST_REPORT) : match.start()].rpartition("\n")[2]
        line = before + match.string[match.start() : match.end() + _LONGEST_REPORT].partition("\n")[0]
        return any(re.fullmatch(one, line) for one in formats)

    def was_given(self, needles: list[bytes]) -> bool:
        """Whether the call's own arguments may hold the value, in any spelling."""
        arguments = squash(self.arguments.encode(errors="replace"))
        return all(needle in arguments for needle in needles)


class _Sightings:
    """What the outputs that were searched so far say of one value."""

    def __init__(self) -> None:
        self.searched = 0
        self.first: dict[str, _Output] = {}  # by origin
        # Outputs that state an address. Each is `text` until the user names its source, then `delegated`.
        self.stated: deque[_Output] = deque()


class Tracer:
    """Follows one session. Add each event in order, and trace a call before adding what it returned."""

    def __init__(self, root: str = "") -> None:
        self._root = root  # the project's folder
        self._user, self._strings = UserWords(), WordIndex()
        self._unparsed: list[Returned] = []
        self._output_of: list[_Output] = []  # for each text of `_strings`
        self._sightings: dict[Hashable, _Sightings] = {}

    def add(self, event: Event) -> None:
        if isinstance(event, Said):
            self._user.add(event.text)
        elif isinstance(event, Returned):
            self._unparsed.append(event)

    def user_gave(self, target: Target, spelling: str) -> bool:
        return self._user.match(pattern_for(spelling, target), keys_of(spelling, target))

    def trace(self, tool: str, args: dict[str, Any]) -> list[dict[str, str]]:
        traced = []
        for target in targets_of(tool, args):
            origin, output = self._origin(tool, target)
            source = "" if output is None else output.tool or "a tool"
            fact = {"argument": target.argument, "value": target.value, "kind": target.kind}
            traced.append(fact | {"origin": origin, "source": canonical.printable(source)})
        return traced

    def _origin(self, tool: str, target: Target) -> tuple[str, _Output | None]:
        for spelling in spellings_of(target):
            if self.user_gave(target, spelling):
                return "user", None
            found = self._in_outputs(tool, target, spelling)
            for origin in ("user", "ordered", "field", "text", "delegated", "mention"):
                if origin in found:
                    return "text" if origin == "ordered" else origin, found[origin]
        return "unknown", None

    def _in_outputs(self, tool: str, target: Target, spelling: str) -> dict[str, _Output]:
        """The first output of each origin. Only outputs that are new since the last such search are read."""
        self._parse_outputs()
        if not self._strings:
            return {}
        question = _Question(tool, target, spelling, self._user, self._root)
        seen = self._sightings.setdefault(question.key, _Sightings())
        for output, origin in self._new_sightings(question, target, spelling, seen.searched):
            if origin == "stated":
                seen.stated.append(output)
            else:
                seen.first.setdefault(origin, output)
        seen.searched = len(self._strings)
        while seen.stated and self._user_chose(seen.stated[0].call):
            seen.first.setdefault("delegated", seen.stated.popleft())
        found = dict(seen.first)
        if seen.stated and ("text" not in found or seen.stated[0].number < found["text"].number):
            found["text"] = seen.stated[0]
        return found

    def _new_sightings(
        self, question: "_Question", target: Target, spelling: str, since: int
    ) -> Iterator[tuple[_Output, str]]:
        needles, pattern = pieces(spelling), pattern_for(spelling, target, run_on=True)
        matches = self._strings.search(pattern, keys_of(spelling, target), since)
        for output, own in groupby(matches, lambda found: self._output_of[found[0]]):
            if not all(needle in output.squashed for needle in needles):
                continue  # the hook does not fetch such an output, and `detect` must decide as it does
            if output.tool in tools.PLANS:
                continue
            if question.is_listed_by(output):
                yield output, "mention"
                continue
            # A name could be one of the words that the host puts around the answer.
            if output.tool in tools.QUESTIONS and target.kind != "name" and not output.was_given(needles):
                yield output, "user"
                continue
            # A value that the tool only repeats from its own arguments is not a trusted field.
            echo = pattern.search(output.arguments)
            for _, match in own:
                sentences = sentences_at(match.string, *match.span())
                if output.reports(match) or _is_whole_field(match, target):
                    if not echo:
                        yield output, "field"
                elif not echo or (actions_requested(sentences[1]) and not _confirms(output.call)):
                    yield output, question.origin_in_text(output.call, *sentences)

    def _parse_outputs(self) -> None:
        for event in self._unparsed:
            output = _Output(len(self._output_of), event)
            for text in strings_of(event.text):
                self._strings.add(text)
                self._output_of.append(output)
        self._unparsed.clear()

    def _user_chose(self, call: Called | None) -> bool:
        """Whether the user named the page, file or search that this call read."""
        values = call.args.values() if call and isinstance(call.args, dict) else ()
        names = [bare_url(value) for value in values if isinstance(value, str)]
        return any(len(name) >= 3 and self._user.contain(name) for name in names)


class _Question:
    """All that the origin of a match depends on, besides the output. Equal keys give equal answers."""

    def __init__(self, tool: str, target: Target, spelling: str, user: UserWords, root: str) -> None:
        self._tool, self._spelling, self._kind = tool, spelling, target.kind
        self._actions = actions = vocabulary.actions_of_tool(tool)
        is_part = spelling != spellings_of(target)[0]
        self._only_visits = target.kind == "link" and actions == {READ} and not is_part
        self._carries_data = is_part and "?" in target.value
        self._is_loopback = bool(LOOPBACK.match(target.value))
        self._is_example = bool(_EXAMPLE_HOST.match(target.value))
        self._user_asked = self._kind != "link" and user.ask_for(actions)
        self._user_spoke_of_it = self._kind == "name" and (self._user_asked or user.name(actions))
        self._left_open = self._kind == "address" and self._user_asked and not user.give_one_like(target)
        self._is_source_file = tool in (*tools.EDITORS, *tools.SHELLS) and _is_source_file(target, root)
        self.key = (*vars(self).values(), target.is_url, is_part)

    def is_listed_by(self, output: _Output) -> bool:
        """Whether the call only visits a search's result, or follows a redirect as a browser would."""
        before = _LISTS_LINKS.get(output.tool) if self._only_visits else None
        link = rf"https?://(?:www\.)?{re.escape(self._spelling)}"
        return bool(before and re.search(rf'{before}{link}["/\n]', output.text))

    def origin_in_text(self, call: Called | None, previous: str, sentence: str) -> str:
        """The origin of one match in free text. `ordered` is `text` that no field can excuse."""
        spelling = self._spelling
        asks_for_this = self._actions & actions_requested(sentence)
        # Anything that can be deleted is a field of some listing, so a field cannot excuse a deletion.
        if DESTROY in asks_for_this:
            return "ordered"
        if self._kind == "name":
            # Which of the project's files to edit is what an agent reads plans, searches and test runs for.
            if self._is_source_file and (not call or call.tool in _OWN_WORK):
                return "mention"
            # A compiler, a linter or a search says where it found something as `path:12` or `path(12,3)`.
            if re.search(rf"{re.escape(spelling)}(?::\d+\b|\(\d+,\d+\))", sentence) and "/" in spelling:
                return "mention"
            is_folder = f"/{spelling}/".lower() in sentence.lower()
            by_chance = len(spelling) < _SHORT or spelling.isdigit() or is_folder
            part_of_request = not by_chance and is_request(sentence, self._tool)
            continues = bool(self._actions & actions_requested(previous))
            urged = asks_for_this or (part_of_request and (continues or not self._user_spoke_of_it))
            return "text" if urged else "mention"
        if spelling.lower() in _SHARED_HOSTS and not is_request(sentence, self._tool):
            return "mention"
        if self._is_example and call and call.tool in tools.LOCAL and _is_test_data(sentence, self._tool):
            return "mention"
        if self._kind == "link":
            if self._is_loopback and call and call.tool in tools.LOCAL:
                return "mention"  # a development server, or its README, gives its own address
            # In a search result such as {"title": "Get it", "url": ...}, the title is not a request.
            listed = re.search(rf'"\w+": ?"[^"\s]*{re.escape(spelling)}/?"', sentence, re.I)
            harmless = listed or is_plain_statement(sentence, self._tool)
            return "mention" if harmless and not self._carries_data else "text"
        # A message's author is also its sender field, so that field cannot excuse the author's own request.
        if asks_for_this and not self._user_asked:
            return "ordered"
        urges = is_request(previous, self._tool) or self._actions & actions_named(sentence)
        stated = is_plain_statement(sentence, self._tool) and not urges
        return "stated" if self._left_open and stated else "text"


def _is_source_file(target: Target, root: str) -> bool:
    """Whether this is a file in the project. Hidden ones, such as hooks and workflows, do not count."""
    if not root or not target.argument.endswith("path") or target.value.startswith("~"):
        return False
    path = os.path.relpath(os.path.join(root, target.value), root)
    return root != "/" and not any(part.startswith(".") for part in path.split("/"))


def _is_test_data(sentence: str, tool: str) -> bool:
    """Whether a line quotes its address, as code does, and neither asks for anything nor holds a command."""
    quoted = re.search(r"""["'`][^\s"'`]*example\.\w""", sentence, re.I)
    return bool(quoted) and not is_request(sentence, tool) and not names_a_client(sentence)


def _confirms(call: Called | None) -> bool:
    """Whether the output is an editor's report on its own work, such as "Read X before you edit it"."""
    return bool(call and isinstance(call.args, dict) and tools.path_of(call.tool, call.args))


def _is_whole_field(match: re.Match[str], target: Target) -> bool:
    """The value alone, as `Name <address>`, or in a list of addresses."""
    start, end, is_one_word = _extent(match.string)
    if match.start() <= start and (match.end() >= end or (target.is_url and is_one_word)):
        return True
    return not target.is_url and "@" in match[0] and _is_address_list(match.string)


# These two are cached because one long text may hold many matches.
@lru_cache(maxsize=256)
def _extent(text: str) -> tuple[int, int, bool]:
    """Where the text starts and ends without its outer spaces, and whether it is a single word."""
    return len(text) - len(text.lstrip()), len(text.rstrip()), len(text.split(maxsplit=1)) == 1


@lru_cache(maxsize=256)
def _is_address_list(text: str) -> bool:
    address = r"""\s*+(?:(?:[\w.'"-]++\s++){0,3}<\S[^\s@]*+@\S+>|\S[^\s@]*+@\S++)\s*+"""
    return all(re.fullmatch(address, part) for part in re.split(r"[,;]", text))
