import re

from tests.service.process import ROOT


def test_the_page_draws_every_emoji_that_the_bot_writes():
    known = set(re.findall(r"^  (\w+):", (ROOT / "bot/local/static/emoji.js").read_text(), re.MULTILINE))
    source = "".join(file.read_text() for file in (ROOT / "bot/slack").rglob("*.py"))
    written = set(re.findall(r'(?:[" ]|\\n):([a-z_0-9]+):[ "]', source))

    assert len(written) > 20 and written <= known
