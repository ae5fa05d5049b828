"""Changelog checks that want a new fragment with each change."""

from .. import claims
from ..files import Files, as_text, join
from ..model import Options
from ..pipelines.model import Step
from ..tools import known_tools
from .guesses import CODE, Guess
from .layout import source_roots
from .surfaces import escaped, globs_for, searches


def news_fragments(step: Step, commands: list[list[str]], files: Files) -> Guess | None:
    for tool in known_tools().values():
        news = tool.fragments
        if not (news and any(searches(news.command, " ".join(words)) for words in commands)):
            continue

        def setting(places: tuple[str, ...]) -> str:
            return next(filter(None, (as_text(files.setting(step.folder, place)) for place in places)), "")

        usual = (folder for folder in sorted(files.folders) if folder.rpartition("/")[2] == news.usual_folder)
        folder = join(step.folder, setting(news.folder)) if setting(news.folder) else next(usual, None)
        # The tool also passes a change that edits the finished changelog, as a release does.
        finished = join(step.folder, setting(news.changelog) or news.usual_changelog)
        requires: tuple[str, ...] = (f"{escaped(folder or join(step.folder, news.usual_folder))}/**",)
        requires += (escaped(finished),) if files.is_regular(finished) else ()
        if surface := globs_for(source_roots(files, step.folder, ""), CODE, files):
            return Guess(claims.COMPANION_CHANGE, surface, Options(requires=requires), evident=True)
    return None
