"""Settings as they stand in the environment. Commands that must start quickly read them here, without pydantic."""

import os
from pathlib import Path

from dotenv import load_dotenv
from platformdirs import user_data_path


class BadSetting(Exception):
    pass


def load() -> None:
    """Into the environment, where the model providers' libraries look for their own variables too."""
    try:
        load_dotenv(Path(".env"), encoding="utf-8-sig", interpolate=False)
    except (OSError, ValueError) as error:
        raise BadSetting(f".env cannot be read as UTF-8 text: {error}") from None


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def data_dir() -> Path:
    return Path(setting("WATCHBILL_DATA_DIR") or user_data_path("watchbill")).expanduser()


def url_to_reach(host: str, port: int | str) -> str:
    """A server on this machine that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
