import stat
import time

from bot.local.cast import BOT, OLIVE, OPS, RANDOM
from bot.local.directory import sample_directory
from bot.local.history import MESSAGES_PER_CHANNEL, History
from bot.local.messages import Message
from bot.local.workspace import Workspace
from tests.local.rig import TOKEN, manifest, running


async def test_everything_but_ephemerals_is_on_disk_without_a_clean_stop(tmp_path):
    path = tmp_path / "state"
    async with running(state_file=path) as rig:
        edited, deleted = [(await rig.client.chat_postMessage(channel=OPS, text="draft"))["ts"] for _ in range(2)]
        await rig.client.chat_update(channel=OPS, ts=edited, text="final")
        await rig.client.chat_delete(channel=OPS, ts=deleted)
        await rig.client.chat_postEphemeral(channel=OPS, user=OLIVE, text="a secret")
        await rig.client.files_upload_v2(channel=OPS, filename="all.md", content="everything")
        await rig.workspace.type(OLIVE, RANDOM, "/invite @watchbill")
        assert "a secret" not in path.read_text()
        path.write_text(path.read_text() + '{"message": {"chan')

        restarted = Workspace(manifest(), token=TOKEN, state_file=path)

    assert restarted.messages_in(OPS, OLIVE) == rig.workspace.messages_in(OPS)
    assert [message.words for message in restarted.messages_in(OPS)] == ["final", "all.md"]
    assert BOT in restarted.channels[RANDOM].members
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_busy_channel_is_bounded_and_crowds_out_no_other(tmp_path):
    path = tmp_path / "state"
    history = History(sample_directory(), path, time.time, lambda: None)
    history.save(Message(RANDOM, history.next_ts(), BOT, {"text": "quiet"}))

    for number in range(4 * MESSAGES_PER_CHANNEL):
        history.save(Message(OPS, history.next_ts(), BOT, {"text": f"{number:400}"}))

    assert len(history.visible(OPS)) == MESSAGES_PER_CHANNEL
    assert len(history.visible(RANDOM)) == 1
    assert len(path.read_text().splitlines()) <= 2 * MESSAGES_PER_CHANNEL + 2
