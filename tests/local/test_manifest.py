import pytest

from bot.local.cast import OLIVE
from bot.local.errors import Refusal
from bot.local.manifest import Manifest
from bot.local.workspace import NotPossible, Workspace
from tests.local.rig import TOKEN, manifest


def with_commands(*names):
    return {"features": {"slash_commands": [{"command": name, "description": "x"} for name in names]}}


@pytest.mark.parametrize(
    ("document", "detail"),
    [
        (with_commands("/status"), "Slack's own"),
        (with_commands("/Routine"), "lower-case"),
        (with_commands("/" + "x" * 32), "1 to 31"),
        (with_commands(*(f"/c{n}" for n in range(51))), "not 51"),
        ({"display_information": {"name": "x" * 36}}, "display_information/name"),
        ({"features": {"shortcuts": [{"name": "x" * 25, "type": "message", "callback_id": "x"}]}}, "shortcuts/0/name"),
    ],
)
def test_a_manifest_that_slack_would_refuse_is_refused(document, detail):
    with pytest.raises(Refusal, match=detail):
        Workspace(document, token=TOKEN)


def test_an_event_needs_its_scope():
    assert Manifest(manifest(scopes=["im:history"])).events == {"app_home_opened", "message.im"}


async def test_nobody_writes_in_a_read_only_messages_tab():
    workspace = Workspace({"features": {"app_home": {"messages_tab_read_only_enabled": True}}}, token=TOKEN)

    with pytest.raises(NotPossible, match="turned off"):
        await workspace.type(OLIVE, OLIVE, "hello")
