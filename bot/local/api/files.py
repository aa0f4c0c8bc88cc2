"""The three steps of an upload."""

import secrets
from dataclasses import dataclass

from bot.local import cast
from bot.local.api.arguments import Method, named_channel, require_membership, require_unarchived, required
from bot.local.errors import Json, Refusal
from bot.local.limits import blocks_of, check_message
from bot.local.messages import File
from bot.local.team import Team

FILE_BYTES = 4 << 20
UNFINISHED_UPLOADS = 20


@dataclass
class _Upload:
    name: str
    data: bytes | None = None


class FileMethods:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._uploads: dict[str, _Upload] = {}

    def methods(self) -> dict[str, Method]:
        return {"files.getUploadURLExternal": self._begin, "files.completeUploadExternal": self._complete}

    def receive(self, file_id: str, data: bytes) -> None:
        if file_id not in self._uploads:
            raise Refusal("file_not_found", file_id)
        self._uploads[file_id].data = data

    def _begin(self, args: Json) -> Json:
        self._team.manifest.require("files:write")
        length = str(required(args, "length"))
        if not length.isdecimal() or not int(length):
            raise Refusal("invalid_arguments", "length must be a positive number of bytes")
        if int(length) > FILE_BYTES:
            raise Refusal("file_upload_size_restricted", f"the local workspace takes files of {FILE_BYTES} bytes")
        # Long enough to be the secret in the upload URL too.
        file_id = "F" + secrets.token_hex(12).upper()
        self._uploads[file_id] = _Upload(str(required(args, "filename")))
        if len(self._uploads) > UNFINISHED_UPLOADS:
            del self._uploads[next(iter(self._uploads))]
        return {"file_id": file_id, "upload_url": f"{self._team.base_url}/upload/{file_id}"}

    def _complete(self, args: Json) -> Json:
        self._team.manifest.require("files:write")
        files = [self._uploaded(entry) for entry in required(args, "files")]
        if key := args.get("channel_id") or args.get("channels"):
            channel = named_channel(self._team, key)
            require_unarchived(channel)
            require_membership(channel)
            message = self._team.post(
                channel.id, cast.BOT, _comment(args), thread_ts=args.get("thread_ts"), files=files
            )
            self._team.echo(channel, message.describe())
        for file in files:
            self._uploads.pop(file.id, None)
        return {"files": [file.describe() for file in files]}

    def _uploaded(self, entry: object) -> File:
        if not isinstance(entry, dict) or not isinstance(entry.get("id"), str):
            raise Refusal("invalid_arguments", "each of files needs an id")
        upload = self._uploads.get(entry["id"])
        if upload is None or upload.data is None:
            raise Refusal("file_not_found", entry["id"])
        return File(entry["id"], upload.name, upload.data, entry.get("title") or "")


def _comment(args: Json) -> Json:
    if args.get("initial_comment") or not args.get("blocks"):
        return {"text": args.get("initial_comment") or ""}
    body = {"blocks": args["blocks"]}
    check_message(body)
    if any(block["type"] == "markdown" for block in blocks_of(body)):
        raise Refusal("internal_error", "a markdown block cannot go with a file")
    return body
