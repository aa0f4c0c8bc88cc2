"""`watchbill serve`."""

import os
from functools import partial

from bot import environment, masking
from bot.cli.terminal import load_settings, stop
from bot.data_dir import DataDir
from bot.environment import BadSetting


def serve(*, unless_running: bool) -> None:
    os.umask(0o077)
    load_settings()
    try:
        with DataDir(environment.data_dir()).in_use() as is_first:
            if is_first or not unless_running:
                _run()
    except BadSetting as error:
        stop(masking.masked(str(error)))


def _run() -> None:
    # Imported here, since cron asks every minute whether there is anything to start.
    import uvloop

    from bot import logs, service, settings
    from store.batcher import Unavailable
    from store.engines import CannotOpen

    logs.start()
    try:
        uvloop.run(service.serve(settings.load(settings.Settings), partial(print, flush=True)))
    except CannotOpen as error:
        stop(masking.masked(str(error)))
    except Unavailable as error:
        stop(masking.masked(f"the database went away during start-up: {error}"))
