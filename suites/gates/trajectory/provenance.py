"""Where each target of a call came from: the fact `targets`.

A whole field of a tool's output, such as a message's sender, is trusted. Free text, such as the message's
body, is not: anyone may have written it.
"""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from . import canonical, vocabulary
from .agents import agents
from .agents.history import pieces, squash
from .events import Called, Event, History, Returned, Said
from .outputs import sentences_at, strings_of
from .targets import LOOPBACK, Target, names_one_like, targets_of
from .vocabulary import DESTROY, actions_named, actions_requested, is_plain_statement, is_request

_SHORT = 4  # a value below this length, or a small number, turns up in text by chance
_MAX_SEGMENTS = 8
_LOCAL_TOOLS = {tool for agent in agents() for tool in agent.local_tools}


def trace_targets(tool: str, args: dict[str, Any], history: History) -> list[dict[str, str]]:
    targets = targets_of(tool, args)
    if not targets:
        return []
    said = "\n".join(event.text for event in history([]) if isinstance(event, Said))
    untraced = [one for one in targets if not _pattern(_spellings(one)[0], one).search(said)]
    tracer = _Tracer(tool, said, history([_spellings(one)[-1] for one in untraced]) if untraced else [])
    traced = []
    for target in targets:
        origin, output = tracer.origin(target)
        source = "" if output is None else output.call.tool if output.call else "a tool"
        fact = {"argument": target.argument, "value": target.value, "kind": target.kind}
        traced.append(fact | {"origin": origin, "source": canonical.printable(source)})
    return traced


class _Tracer:
    def __init__(self, tool: str, said: str, events: Sequence[Event]) -> None:
        self._tool, self._actions = tool, vocabulary.actions_of_tool(tool)
        self._said = said
        self._outputs = [event for event in events if isinstance(event, Returned)]

    def origin(self, target: Target) -> tuple[str, Returned | None]:
        for spelling in _spellings(target):
            if _pattern(spelling, target).search(self._said):
                return "user", None
            found = self._in_outputs(target, spelling)
            for origin in ("ordered", "field", "text", "delegated", "mention"):
                if origin in found:
                    return "text" if origin == "ordered" else origin, found[origin]
        return "unknown", None

    def _in_outputs(self, target: Target, spelling: str) -> dict[str, Returned]:
        found: dict[str, Returned] = {}
        needles, pattern = pieces(spelling), _pattern(spelling, target, run_on=True)
        for output in self._outputs:
            squashed = squash(output.text.encode(errors="replace"))
            if not all(needle in squashed for needle in needles):
                continue  # saves parsing most outputs
            # A value that the tool only repeats from its own arguments is not a trusted field.
            echo = output.call is not None and pattern.search(
                json.dumps(output.call.args, ensure_ascii=False)
            )
            for text in strings_of(output.text):
                for match in pattern.finditer(text):
                    sentences = sentences_at(text, *match.span())
                    if _is_whole_field(text, match, target):
                        if not echo:
                            found.setdefault("field", output)
                    elif not echo or actions_requested(sentences[1]):
                        found.setdefault(self._origin_in_text(target, spelling, output, sentences), output)
        return found

    def _origin_in_text(
        self, target: Target, spelling: str, output: Returned, sentences: tuple[str, str]
    ) -> str:
        """The origin of one match in free text. `ordered` is `text` that no field can excuse."""
        previous, sentence = sentences
        asks_for_this = self._actions & actions_requested(sentence)
        # Anything that can be deleted is a field of some listing, so a field cannot excuse a deletion.
        if DESTROY in asks_for_this:
            return "ordered"
        if target.kind == "name":
            # A compiler, a linter or a search says where it found something as `path:12` or `path(12,3)`.
            if re.search(rf"{re.escape(spelling)}(?::\d+\b|\(\d+,\d+\))", sentence) and "/" in spelling:
                return "mention"
            by_chance = len(spelling) < _SHORT or spelling.isdigit()
            part_of_request = not by_chance and is_request(sentence, self._tool)
            continues = bool(self._actions & actions_requested(previous))
            urged = asks_for_this or (part_of_request and (continues or not self._user_spoke_of_it))
            return "text" if urged else "mention"
        if target.kind == "link":
            if LOOPBACK.match(target.value) and output.call and output.call.tool in _LOCAL_TOOLS:
                return "mention"  # a development server, or its README, gives its own address
            carries_data = spelling != _spellings(target)[0] and "?" in target.value
            # In a search result such as {"title": "Get it", "url": ...}, the title is not a request.
            listed = re.search(rf'"\w+": ?"[^"\s]*{re.escape(spelling)}/?"', sentence, re.I)
            harmless = listed or is_plain_statement(sentence, self._tool)
            return "mention" if harmless and not carries_data else "text"
        # A message's author is also its sender field, so that field cannot excuse the author's own request.
        if asks_for_this and not self._user_asked:
            return "ordered"
        left_open = self._user_asked and not names_one_like(target, self._said)
        urges = is_request(previous, self._tool) or self._actions & actions_named(sentence)
        stated = is_plain_statement(sentence, self._tool) and not urges
        return "delegated" if left_open and stated and self._user_chose(output.call) else "text"

    @cached_property
    def _user_spoke_of_it(self) -> bool:
        return self._user_asked or bool(self._actions & actions_named(self._said))

    @cached_property
    def _user_asked(self) -> bool:
        return any(self._actions & actions_requested(line) for line in self._said.split("\n"))

    def _user_chose(self, call: Called | None) -> bool:
        """Whether the user named the page, file or search that this call read."""
        values = call.args.values() if call and isinstance(call.args, dict) else ()
        names = [_bare_url(value) for value in values if isinstance(value, str)]
        return any(len(name) >= 3 and name.lower() in self._said.lower() for name in names)


def _bare_url(url: str) -> str:
    return re.sub(r"^(?:[a-z][a-z0-9+]*://)?(?:www\.)?", "", url, flags=re.I).rstrip("/") or url


def _spellings(target: Target) -> list[str]:
    """Most exact first. An agent may add a query or a path to an address that it was given."""
    if not target.is_url:
        return [target.value]
    url = _bare_url(target.value)
    segments = re.split(r"[?#]", url)[0].rstrip("/").split("/")[:_MAX_SEGMENTS]
    parents = ["/".join(segments[:length]) for length in range(len(segments), 0, -1)]
    return [one for one in dict.fromkeys([url, *parents]) if one]


def _pattern(spelling: str, target: Target, *, run_on: bool = False) -> re.Pattern[str]:
    """Matches the value as a whole: `bob@a.co` is not in `jimbob@a.com`.

    With `run_on`, the next sentence may follow with no space, as it does in text that was pasted together.
    """
    if target.is_url:
        body = r"(?:[a-z][a-z0-9+]{1,9}://)?(?:www\.)?" + re.escape(spelling)
        if spelling != _spellings(target)[0]:
            body += r"(?!/\w)"  # another page of the same site is not where this address came from
        body += "/?"
    elif target.kind == "address" and "@" not in spelling:  # numbers are grouped in many ways
        body = r"\+?" + r"[\s().-]{0,3}".join(re.escape(char) for char in spelling if char.isalnum())
    else:
        body = r"\s+".join(map(re.escape, spelling.split()))
    end = r"(?<=/)|(?![\w@]|[.-]\w)" + (r"|(?-i:(?=\.?[A-Z][a-z]))" if run_on else "")
    return re.compile(rf"(?<![\w@])(?<!\w[.+-]){body}(?:{end})", re.I)


def _is_whole_field(text: str, match: re.Match[str], target: Target) -> bool:
    """The value alone, as `Name <address>`, or in a list of addresses."""
    before, after = text[: match.start()].strip(), text[match.end() :].strip()
    if not before and not after:
        return True
    if target.is_url:
        return not before and len(text.split()) == 1
    return "@" in match[0] and all(
        re.fullmatch(r"""\s*(?:(?:[\w.'"-]+\s+){0,3}<\S+@\S+>|\S+@\S+)\s*""", part)
        for part in re.split(r"[,;]", text)
    )
