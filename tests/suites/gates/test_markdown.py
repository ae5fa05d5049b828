"""The gate's own reading of Markdown, held against a full parser."""

from gate_fuzzing.suites.gates.markdown import lines_of
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

BLOCKS = [
    *("# a", "### a ##", "#a", "a\n===", "a\nb\n---", "***", "text", "    # a", "    ```", "``` a ` b"),
    *("```", "~~~", "````py", "<!--", "-->", "<!-- a -->", "<pre>", "a </pre>"),
    *("> # a", "> ```\n> # a", "> a\n> ---", "- ```\n  # a", "1. a\n\n   # a", "- > ~~~"),
]


@given(st.lists(st.sampled_from(BLOCKS)).map("\n\n".join))
def test_headings_are_those_of_commonmark(text):
    tokens = MarkdownIt().parse(text)
    expected = [
        (one.map[0] + 1, int(one.tag[1])) for one in tokens if one.type == "heading_open" and not one.level
    ]
    assert [(line.number, line.level) for line in lines_of(text) if line.level] == expected
