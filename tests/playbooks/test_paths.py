import pytest
from pydantic import ValidationError

from playbooks.missions.conditions import unmatched
from store.library import Step


def step(*paths):
    return Step(key="look", label="Look", instructions="x", paths=paths)


@pytest.mark.parametrize(
    ("patterns", "path", "applies"),
    [
        (["web/**"], "web/a/b.css", True),
        (["web"], "src/web/a.py", True),
        (["./web"], "src/web/a.py", False),
        (["./web"], "web/a.py", True),
        (["web/*.css"], "web/a/b.css", False),
        (["**/a/**/b.py"], "a/x/b.py", True),
        (["*", "!*.md"], "docs/a.md", False),
        (["My Docs/"], "My Docs/a.md", True),
    ],
)
def test_paths_are_read_as_in_gitignore(patterns, path, applies):
    assert (unmatched(step(*patterns), [path]) is None) == applies


@pytest.mark.parametrize("pattern", ["*.{css,js}", "*.css *.js", "web\\app", "!*.md"])
def test_a_pattern_that_could_never_match_is_refused(pattern):
    with pytest.raises(ValidationError):
        step(pattern)
