"""`watchbill service`: finds out how this installation is started, and says how to keep it running."""

import os
import sys
from pathlib import Path

from bot import environment
from bot.cli import supervisors
from bot.cli.supervisors import Launch
from bot.cli.terminal import load_settings, say, stop
from bot.settings import Settings

_SURROUNDINGS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "XDG_DATA_HOME", "XDG_CACHE_HOME")
_MAY_BE_SECRET = ("_TOKEN", "_SECRET", "_KEY", "_URL")
_LONGEST_CRON_LINE = 990

_INSTALL_THE_UNIT = """\
To install it, from this directory:

    mkdir -p ~/.config/systemd/user
    watchbill service > ~/.config/systemd/user/watchbill.service
    systemctl --user daemon-reload
    systemctl --user enable --now watchbill
    loginctl enable-linger    # so that it starts at boot, and outlasts your login

Its log: journalctl --user -u watchbill -f"""
_INSTALL_THE_LINE = """\
To install it, run `crontab -e` and add that line. Each minute it starts Watchbill, unless that is running.

Its log: {log}"""


def describe(*, cron: bool) -> None:
    names = [name.upper() for name in Settings.model_fields]
    in_the_shell = {name: value for name in (*_SURROUNDINGS, *names) if (value := os.environ.get(name))}
    load_settings()
    kept = {name: value for name, value in in_the_shell.items() if not name.endswith(_MAY_BE_SECRET)}
    launch = Launch([*_executable(), "serve"], Path.cwd(), kept, environment.data_dir().absolute())
    for text in (*launch.command, str(launch.folder), str(launch.data), *kept.values()):
        if not text.isprintable():
            stop(f"{text!r} has a character that neither systemd nor cron can be given. Rename it")
    text = supervisors.crontab_line(launch) if cron else supervisors.systemd_unit(launch)
    print(text, flush=True)
    say("\n" + (_INSTALL_THE_LINE.format(log=launch.log) if cron else _INSTALL_THE_UNIT), err=True)
    if left_out := [name for name in in_the_shell if name not in kept]:
        why = "These are set in this shell, and are left out since they may be secret"
        say(f"\n{why}. First put them in {launch.folder / '.env'}: {', '.join(left_out)}", err=True)
    if cron and len(text.encode()) > _LONGEST_CRON_LINE:
        say("\nMany crons refuse a line this long. Move settings to .env, or shorten PATH.", err=True)


def _executable() -> list[str]:
    """As this process was started. Links are not followed, since one leads out of a virtual environment."""
    script = Path(sys.argv[0]).absolute()
    return [sys.executable, "-m", "bot"] if script.suffix == ".py" else [str(script)]
