"""Writes how to start Watchbill for systemd and for cron, each of which has its own rules of quoting."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

_PLAIN = re.compile(r"[\w@+=:,./-]+", re.ASCII)

_UNIT = """\
[Unit]
Description=Watchbill
StartLimitIntervalSec=0

[Service]
WorkingDirectory={folder}
{variables}ExecStart={command}
Restart=always
RestartSec=10
# Only the service is told to stop, so that it hands its runs back before their sandboxes end.
KillMode=mixed
TimeoutStopSec=30
# A script that runs out of memory fails by itself.
OOMPolicy=continue

[Install]
WantedBy=default.target"""


class Launch(NamedTuple):
    command: list[str]
    folder: Path
    variables: Mapping[str, str]
    data: Path

    @property
    def log(self) -> Path:
        return self.data / "watchbill.log"


def systemd_unit(launch: Launch) -> str:
    words = launch.command
    if re.search(r"""["'\\$*?\[]""", words[0]):  # systemd refuses or misreads these in the name of a program
        words = ["/bin/sh", "-c", 'exec "$@"', "sh", *words]
    # This one is never unquoted, so a last space would be dropped and a last backslash would join two lines.
    folder = str(launch.folder).replace("%", "%%")
    return _UNIT.format(
        folder=folder + ("/" if folder.endswith((" ", "\\")) else ""),
        variables="".join(f"Environment={_for_systemd('='.join(each))}\n" for each in launch.variables.items()),
        command=" ".join(_for_systemd(word.replace("$", "$$")) for word in words),
    )


def crontab_line(launch: Launch) -> str:
    """Cron mails whatever a job prints, so all of it goes to the log."""
    steps = [
        "umask 077",
        f"mkdir -p {_for_cron(str(launch.data))}",
        f"exec >>{_for_cron(str(launch.log))} 2>&1",
        f"cd {_for_cron(str(launch.folder))}",
        *(f"export {name}={_for_cron(value)}" for name, value in launch.variables.items()),
        f"exec {' '.join(map(_for_cron, launch.command))} --unless-running",
    ]
    return f"* * * * * {' && '.join(steps)}"


def _for_systemd(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return word if _PLAIN.fullmatch(word) else f'"{escaped}"'


def _for_cron(word: str) -> str:
    """Cron ends a command at a bare %, and some halve two backslashes in a row. Outside quotes, sh reads \\% as %."""
    escaped = word.translate({ord("'"): r"'\''", ord("%"): r"'\%'", ord("\\"): r"\''"})
    return word if _PLAIN.fullmatch(word) else f"'{escaped}'"
