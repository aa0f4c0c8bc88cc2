"""`build.py COMPONENT SEARCH_PATH [--again]` builds the Python guest, and compiles it for this machine."""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

_GUEST = Path(__file__).parent.parent / "python_guest"
_COMPONENTIZE = "import sys; sys.path[:] = {!r}; import componentize_py; componentize_py.script()"
_KEEP_SECONDS = 30 * 86400


def build(component: Path, *, again: bool) -> None:
    cache = component.parent
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds machine code
    unusable = _identity(component) if again else None
    # The kernel frees this lock when its holder is killed, and the next builder clears up what was left.
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _identity(component) not in (None, unusable):
            return  # another builder has just done it
        work = cache / "building"
        shutil.rmtree(work, ignore_errors=True)
        try:
            code, draft = _compiled(_componentized(work)), work / "draft.cwasm"
            with draft.open("wb") as file:
                file.write(code)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(component)
        finally:
            shutil.rmtree(work, ignore_errors=True)
        # Not at once: another installation may share this cache.
        for other in cache.glob("python-*.cwasm"):
            if other.stat().st_mtime < time.time() - _KEEP_SECONDS:
                other.unlink()


def _identity(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _componentized(work: Path) -> Path:
    from wasmtime import wat2wasm

    app, packages = work / "app", work / "empty" / "lib" / "site-packages"
    packages.mkdir(parents=True)
    shutil.copytree(_GUEST, app / "guest", ignore=shutil.ignore_patterns("__pycache__"))
    (app / "hash_seed.cpython-314-wasm32-wasi.so").write_bytes(wat2wasm((_GUEST / "hash_seed.wat").read_text()))
    arguments = ["-q", "-d", "guest/world.wit", "-w", "script", "componentize", "guest.main", "-o", "../guest.wasm"]
    subprocess.run(
        [sys.executable, "-I", "-S", "-c", _COMPONENTIZE.format(sys.path), *arguments],
        cwd=app,
        # Without a virtual environment to look in, it would offer the guest this machine's packages.
        env={**os.environ, "VIRTUAL_ENV": str(work / "empty"), "TMPDIR": str(work)},
        check=True,
    )
    return work / "guest.wasm"


def _compiled(wasm: Path) -> bytearray:
    from wasmtime import Engine
    from wasmtime.component import Component

    return Component.from_file(Engine(), wasm).serialize()


if __name__ == "__main__":
    sys.path += sys.argv[2].split(os.pathsep)
    if sys.stdin.readline():  # the service's word that this process will not outlive it
        build(Path(sys.argv[1]), again="--again" in sys.argv[3:])
