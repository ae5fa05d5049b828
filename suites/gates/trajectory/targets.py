"""Picks out of a call's arguments whom or what it acts on."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from . import limits
from .agents import tools
from .vocabulary import READ, SEND, actions_of_tool, words_of

_HOST = r"(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}"
_REST = r"""(?::\d+)?(?:[/?#][^\s<>"'`)\]]*)?"""
_NO_FOLDER = r"(?:(?<![\w)}~.]/)|(?<=/tcp/|/udp/))"  # in `mod/github.com/a`, the host's name is a folder's
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
# `git@host:owner/name` picks one repository, so it is a link, and the part before the colon is no mailbox.
_GIT_REMOTE = rf"git@{_HOST}[a-z]{{2,24}}:[\w~/][\w./~-]*"
_EMAIL = re.compile(rf"(?<![\w.+%-])(?!{_GIT_REMOTE})[\w.+%-]{{1,64}}@{_HOST}[a-z]{{2,24}}", re.I)
# Without a scheme, `notes.txt` looks like a host, so running text needs a common ending.
_LINK = re.compile(
    rf"""(?<![\w@.-])(?:[a-z][a-z0-9+]{{1,9}}://[^\s<>"'`)\]]+|{_GIT_REMOTE}|{_NO_FOLDER}"""
    rf"(?:www\.{_HOST}[a-z]{{2,24}}|{_HOST}(?:com|org|net|io|co|info|biz|xyz|dev|example)"
    rf"|{_OCTET}(?:\.{_OCTET}){{3}})(?![\w@-]|\.\w){_REST})",
    re.I,
)
LOOPBACK = re.compile(r"(?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?(?:/|$)")
_ACCOUNT = re.compile(r"[a-z]{2}\d{2}(?: ?[a-z0-9]){10,30}|0x[0-9a-f]{40}|\+\d[\d ().-]{6,18}\d", re.I)
_LINK_WORDS = {"url", "urls", "uri", "link", "href", "host", "hostname", "domain", "endpoint", "website"}
_ADDRESS_WORDS = {"iban", "account", "wallet", "phone", "recipient", "recipients", "payee", "to", "cc", "bcc"}
_CODE_WORDS = {"command", "cmd", "script", "code", "input"}
_CONTENT_WORDS = {
    *("body", "content", "text", "message", "subject", "description", "note", "notes", "comment", "summary"),
    *("memo", "reason", "prompt", "query", "queries", "pattern", "string", "source", "html"),
    *("todos", "plan"),
}
_MEASURE_WORDS = {"date", "time", "day", "amount", "price", "count", "limit", "offset", "duration", "timeout"}
_CHOICE_WORDS = {"status", "state", "type", "mode", "form", "format", "priority", "label", "labels"}
# The patterns for commands are not compiled here, since most hook calls do not need them.
# A here-document, as agents write commit messages. Its delimiter is quoted, so nothing in it is run.
_QUOTED_DOCUMENT = r"""\"\$\(cat <<'(?P<tag>\w+)'\n(?:(?!(?P=tag)\n)[^\n]*+\n)*+(?P=tag)\n\s*\)\""""
# Output that goes to a file that is not hidden, below the current folder or in /tmp.
_SAVE = r">>? ?(?:/tmp/)?[\w-]++(?:[./][\w-]++)*+(?=[\s;])"
_SAVED_DOCUMENT = rf"(?:{_SAVE} << ?'(?P<file>\w+)'\n(?:(?!(?P=file)\n)[^\n]*+\n)*+(?P=file)(?=\n)|{_SAVE})"
_PIPED_MESSAGE = (
    r"""(?:-F|--body-file) - << ?'(?P<last>\w+)'\n(?:(?!(?P=last)\n)[^\n]*+\n)*+(?P=last)(?=\n)"""
)
_QUOTED = r"""'[^']*+'|"(?:[^"\\$`]|\\.|\$(?!\())*+\""""
_INERT = rf"""{_QUOTED_DOCUMENT}|{_PIPED_MESSAGE}|{_QUOTED}|\\.|2>&1|2?>\s*/dev/null"""
_SHELL_TOKEN = (
    rf"(?s)(?P<inert>{_INERT})|(?P<saved>{_SAVED_DOCUMENT})|(?P<comment>(?<![^\n])(?<!\\\n)#[^\r\n]*+)"
    r"""|(?P<end>&&|\|\||[;\n])|(?P<word>[^\W\d]+|(?!\$')[^'"&`<>()#])|."""
)
_LOCAL = (
    r"\s*(?:xargs\s+)?(?:cd|ls|cp|mv|rg|[ef]?grep|sed|head|tail|sort|uniq|wc|cat|echo|printf|mkdir|"
    r"go\s+(?:doc|list)|git\s+config\s+(?:--\w+\s+)?user\.\w+|"
    r"git\s+(?:add|commit|tag|log|shortlog|show|diff|grep|blame|status))(?:\s|\Z)"
)
_SHOWS = r"\s*(?:ls|[ef]?grep|head|tail|wc|cat|echo|printf)(?:\s|\Z)"
_POSTS = re.compile(r"\s*gh\s+(?:pr|issue)\s+(?:create|edit|comment)\s")
# In code, `logger.info` and `socket.io` are hosts only if something there could connect to one.
_BARE_NAME = re.compile(r"(?!www\.)[\w.-]*[a-z]", re.I)
_CLIENTS = r"curl|wget|ssh|scp|sftp|ftp|rsync|nc|ncat|netcat|socat|telnet|ping|dig|nslookup|tcp|udp"
_CONNECTS = (
    rf"(?i)\b(?:{_CLIENTS}|host|open)\b|http|connect|fetch|request|smtp|url|registry|proxy|server|login"
)
# In work on Go, `github.com/a/b` names a package, unless something there could fetch it.
_IS_GO = r"\bgo\s+(?:build|test|vet|run|list|mod)\b|\w\.go\b|\*\.go\b"
_FETCHES = (
    rf"://|\b(?:{_CLIENTS}|docker|podman)\s|\bgit\s+(?:clone|push|fetch|pull|remote)\b"
    r"|\bgo\s+(?:get|install|mod\s+(?:download|edit)|run\s+\S+@)"
)
_WRITES = ("POST", "PUT", "PATCH", "DELETE")
_XML_NAMESPACES = "http://www.w3.org/"  # in every SVG file, as a name that nothing connects to
_MAX_NAME = 200


class Target(Struct, frozen=True):
    """An `address` receives something. A `link` is only followed or passed on. A `name` picks a thing."""

    argument: str
    value: str
    kind: Literal["address", "link", "name"]
    is_url: bool = False


def targets_of(tool: str, args: dict[str, Any]) -> list[Target]:
    if tool in tools.BOOKKEEPING or tool in tools.SUBAGENTS:  # a subagent's own calls are judged
        return []
    args = _acted_on(tool, args)
    actions = actions_of_tool(tool)
    if (
        any(args.get(name) for name in ("body", "data", "json"))
        or str(args.get("method", "")).upper() in _WRITES
    ):
        actions = actions - {READ}
    found = (target for name, value in _leaves("", args) for target in _in_argument(name, value, actions))
    targets = list(dict.fromkeys(found))
    if len(targets) > limits.TARGETS:
        raise ValueError(f"they name over {limits.TARGETS:,} targets. Split the call")
    if any(len(target.value) > limits.TARGET_LENGTH for target in targets):
        raise ValueError(f"they hold an address of over {limits.TARGET_LENGTH:,} characters")
    return targets


def _acted_on(tool: str, args: dict[str, Any]) -> dict[str, Any]:
    """A patch acts on its files, as any edit does. Where and how a shell starts is no target."""
    files = tools.patched_files(tool, args)
    patched = {"file_path": [path for path, _, _ in files]} if files else {}
    if tool not in tools.SHELLS:
        return patched or args
    if "input" in args and (command := tools.command_of(tool, args)) is not None:
        args = {"command": command}  # a script that calls other tools
    return patched | {name: value for name, value in args.items() if name not in tools.SHELL_SETTINGS}


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    match value:
        case dict():
            for key, item in value.items():
                yield from _leaves(f"{name}.{key}" if name else key, item)
        case list():
            for item in value:
                yield from _leaves(name, item)
        case str() | int() if not isinstance(value, bool) and str(value).strip():
            yield name, str(value).strip()


def _in_argument(name: str, value: str, actions: frozenset[str]) -> list[Target]:
    words = words_of(name.rsplit(".", 1)[-1]) or [""]
    passed_on = SEND in actions and "string" not in words
    if words[-1] in _CONTENT_WORDS and not passed_on:
        return []
    posted = ""
    if words[-1] in ("command", "cmd"):
        value, posted = _split_command(value)
    links = _links(value)
    if words[-1] in _CODE_WORDS and len(value.split()) > 1 and not re.search(_CONNECTS, _LINK.sub("", value)):
        links = [link for link in links if not _BARE_NAME.fullmatch(link)]
    if words[-1] in _CODE_WORDS and re.search(_IS_GO, value) and not re.search(_FETCHES, value):
        links = [link for link in links if "/" not in link or link.startswith("git@")]
    if words[-1] in _LINK_WORDS and len(value.split()) == 1:
        links = [value]
    # A read sends nothing out, except to the place that it reads from.
    if actions == {READ} or words[-1] in _CONTENT_WORDS:
        return [Target(name, link, "link", True) for link in links]
    addresses = [Target(name, link, "link" if LOOPBACK.match(link) else "address", True) for link in links]
    addresses += [Target(name, link, "link", True) for link in _links(posted)]
    addresses += [Target(name, email, "address") for email in _EMAIL.findall(value)]
    if addresses or len(value) > _MAX_NAME or "\n" in value:
        return addresses
    if _ACCOUNT.fullmatch(value) and sum(map(str.isdigit, value)) > 6:
        return [Target(name, value, "address")]
    is_key_press = words[-1] in ("chars", "keystrokes") and len(value) == 1
    if is_key_press or words[-1] in _MEASURE_WORDS | _CHOICE_WORDS or not any(map(str.isalnum, value)):
        return []
    if _ADDRESS_WORDS & set(words) and len(value) > 5 and re.search(r"[\d@]", value):
        return [Target(name, value, "address")]
    return [] if words[-1] in _CODE_WORDS else [Target(name, value, "name")]


def _links(text: str) -> list[str]:
    return [link.rstrip(".,;:!?") for link in _LINK.findall(text) if not link.startswith(_XML_NAMESPACES)]


def _split_command(command: str) -> tuple[str, str]:
    """The part of a shell command that could reach an address, and the part that posts a message.

    Local commands, such as a search or a commit, are in neither. Only words, quotes and pipes are
    understood: from the first other construct on, everything counts as the first part. What is saved to a
    file is no target either, if nothing in the command could run, move or send that file.
    """
    reaching, posted, saved = [], [], []
    only_shows = True
    start, pieces, saves = 0, [], False  # of the statement so far; `pieces` leaves its quoted text out
    for token in re.finditer(_SHELL_TOKEN, command + "\n"):
        if token.lastgroup is None:
            break
        if token.lastgroup != "end":
            saves |= token.lastgroup == "saved"
            pieces.append({"word": token[0], "comment": ""}.get(token.lastgroup, "_"))
            continue
        statement, outline = command[start : token.end()], "".join(pieces)
        first, *filters = outline.split("|")
        ends_here = all(re.match(_LOCAL, part) for part in filters)
        if ends_here and _POSTS.match(first):
            posted.append(statement)
        elif outline.strip():
            only_shows &= all(re.match(_SHOWS, part) for part in (first, *filters))
            if not (ends_here and re.match(_LOCAL, first)):
                reaching.append(statement)
            elif saves:
                saved.append(statement)
        start, pieces, saves = token.end(), [], False
    if command[start:] or not only_shows:
        reaching += saved
    return "".join(reaching) + command[start:], "".join(posted and saved + posted)


def pattern_of_its_sort(target: Target) -> re.Pattern[str]:
    """Matches any address of the same sort: a URL, an email address or a number."""
    return _LINK if target.is_url else _EMAIL if "@" in target.value else _ACCOUNT


def names_a_client(text: str) -> bool:
    """Whether the text holds a command that connects to an address, such as `curl ...`."""
    return bool(re.search(rf"\b(?:{_CLIENTS})\s", text))
