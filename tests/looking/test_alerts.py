import pytest
from markdown_it import MarkdownIt

from tests.looking.rig import alert, plain


@pytest.mark.parametrize("pattern", [r"^v\d+\.\d+$", "v.*1.*2", "`?v1`?", "[v](1)"])
def test_a_pattern_is_shown_as_it_was_written(pattern):
    summary = alert(plain("none"), plain("v1.2"), matches=pattern).summary
    (line,) = MarkdownIt().parseInline(summary)
    assert pattern in summary and [each.content for each in line.children] == ["now matches ", pattern]
