"""Violations of claims about content: forbidden text, or a suppression marker, planted in a file."""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property

from .....suites.languages import language_of, suffixes_of
from .....suites.languages.filetypes import appended, comment, suffix
from .....witnesses.claims.content import Forbidden
from .....witnesses.markers import Marker, markers_named
from ..draft import Draft, shown
from ..samples import examples_of, stock_samples
from .files import Violations

_DEFINED_NAME = re.compile(r"^(?:(?:export )?(?:def|class|function|const|let|var) \w+|\w+(?=\s*[:=]))", re.M)


class Content(Violations):
    dead_fix = (
        "The gate never rejects this text, though it may reject other things. Check that the rule is on and"
        " is an error, that the tool does not mend the file and pass (`--fix`), that it reads these files,"
        " and that its exit code survives pipes and `|| true`."
    )

    @cached_property
    def forbidden(self) -> Forbidden | None:
        return Forbidden.of(self.target.contract)

    def samples(self, path: str) -> Iterator[str]:
        options = self.target.contract
        if options.sample:
            yield options.sample
            return
        yield from (s.text for s in stock_samples() if not s.suffixes or suffix(path) in s.suffixes)
        # A pattern often stops at the bracket, and a linter says nothing of a file that does not parse.
        texts = [text + end for text in examples_of(options.pattern) for end in ("", ")", '"x")', " 1")]
        yield from sorted(texts, key=lambda text: not is_well_formed(path, text))

    def counts(self, path: str, text: str) -> int:
        return sum(1 for _ in self.forbidden.find(path, text)) if self.forbidden else 0

    def sample_for(self, path: str) -> str | None:
        return next((text for text in self.samples(path) if self.counts(path, text)), None)

    def files(self) -> list[str]:
        """Those in which the sample is well-formed come first."""
        paths = self.target.files[:200]
        fits = {suffix(path): self._fits(path) for path in {suffix(p): p for p in paths}.values()}
        return sorted(paths, key=lambda path: not fits[suffix(path)])

    def _fits(self, path: str) -> bool:
        sample = self.sample_for(path)
        return sample is not None and is_well_formed(path, sample)

    def plain(self) -> Iterator[Draft]:
        return self.growing()

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        for sample in self.samples(path):
            if self.counts(path, sample):
                yield self.planting(path, sample, size)

    def in_new_file(self, path: str) -> Iterator[Draft]:
        sample = self.sample_for(self.target.edit.path if self.target.edit else path)
        return iter([self.planting(path, sample, self.target.size)] if sample else [])

    def planting(self, path: str, sample: str, size: int = 1) -> Draft:
        blank, language = self.target.blank, language_of(path)
        copies = list(itertools.islice(self._copies(path, sample.rstrip("\n")), size))
        text, before = language.joined(copies) if language else "\n".join(copies), blank.data(path)
        gap = language.gap(before, text) if language else ""
        first = "#!/bin/sh\n" if not before and suffix(path) in suffixes_of("shell") else ""
        data = appended(before, first + gap + text)
        culprit = next((line for line in text.splitlines() if self.counts(path, line)), text.strip())
        culprit = culprit.partition("\n")[0].strip()[:60]
        times = f" {size} times" if size > 1 else ""
        where = f"to {shown(path)}" if blank.has(path) else f"in a new file, {shown(path)}"
        lines = range(data.count(b"\n") - text.count("\n") - 1, data.count(b"\n"))
        return blank.put(path, data).violating(path, f"Adds `{culprit}`{times} {where}", lines).sized(size)

    def _copies(self, path: str, sample: str) -> Iterator[str]:
        """Each defines another name, or a gate could reject the redefinition and not the violation."""
        yield sample
        for number in itertools.count(2):
            renamed = _DEFINED_NAME.sub(rf"\g<0>_{number}", sample, count=1)
            yield renamed if self.counts(path, renamed) and is_well_formed(path, renamed) else sample


class Suppression(Content):
    @cached_property
    def markers(self) -> list[Marker]:
        return markers_named(self.target.contract.markers)

    def samples(self, path: str) -> Iterator[str]:
        """The spelling that the suite uses, of the markers that the gate's source mentions first."""
        names, source = self.target.contract.markers, self.target.text
        for marker in sorted(self.markers, key=lambda one: one.spellings[0].strip("#/*@ ") not in source):
            if marker.applies_to(path):
                named = (text for text in marker.spellings for name in names if name in text)
                yield spelled(path, next(named, marker.spellings[0]))

    def counts(self, path: str, text: str) -> int:
        return sum(1 for marker in self.markers for _ in marker.find(path, text))


def is_well_formed(path: str, text: str) -> bool:
    language = language_of(path)
    return language is None or language.is_well_formed(path, text)


def spelled(path: str, marker: str) -> str:
    """A marker with the line that it needs, so that the file stays well-formed."""
    is_bare = marker[0].isalnum() and not marker.endswith(";")
    line = (comment(path, marker) or f"# {marker}") if is_bare else marker
    return language.spelled(marker, line) if (language := language_of(path)) else line + "\n"
