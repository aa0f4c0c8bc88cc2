"""What a command can see: the arguments for bubblewrap."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from playbooks.limits import MB

_SYSTEM = ("/usr", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Not the whole of /etc, which holds keys and the settings of services, maybe this one's.
_ETC = (
    *("alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "localtime", "os-release", "debian_version"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust", "pki/tls/certs"),
    *("crypto-policies", "protocols", "services", "mime.types", "fonts", "java*", "maven/m2.conf", "php", "python3*"),
)
_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_HOME = "/home/sandbox"
_PROXY_PORT = 3128
_PROXY_SOCKET = "/run/watchbill/proxy"
_PYTHON = "/run/watchbill/python"
_FORWARDER = "/run/watchbill/forwarder.py"

# This shell is process 1, so everything in the sandbox ends with it. Short of memory, the kernel picks these first.
_INIT = 'ulimit -c 0; echo 1000 2>/dev/null >/proc/self/oom_score_adj; "$@" && /bin/sh -c "$0"; exit'


def arguments(command: str, folder: Path, hidden: Sequence[Path], proxy: Path | None) -> list[str]:
    """`folder` has `tree`, `home` and `tmp`, the only places on disk that the command can write."""
    hosts = folder / "hosts"
    hosts.write_text("127.0.0.1 localhost sandbox\n::1 localhost\n")
    words = ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--hostname", "sandbox"]
    words += ["--die-with-parent", "--new-session", "--as-pid-1", "--clearenv", *_system(hidden)]
    words += ["--ro-bind", str(hosts), "/etc/hosts", "--proc", "/proc", "--dev", "/dev"]
    words += ["--size", str(64 * MB), "--tmpfs", "/dev/shm", "--remount-ro", "/dev"]
    for name, place in (("tree", "/repo"), ("home", _HOME), ("tmp", "/tmp")):
        (folder / name).mkdir(exist_ok=True)
        words += ["--bind", str(folder / name), place]
    variables = {"PATH": _path(), "HOME": _HOME, "LANG": "C.UTF-8", "TERM": "dumb", "CI": "true"}
    first = ["true"]
    if proxy:
        # The service's own Python is the one that is sure to be there.
        python = Path(_PYTHON, "bin", f"python{sys.version_info.major}.{sys.version_info.minor}")
        words += ["--ro-bind", sys.base_prefix, _PYTHON, "--ro-bind", str(proxy), _PROXY_SOCKET]
        words += ["--ro-bind", str(Path(__file__).with_name("forwarder.py")), _FORWARDER]
        first = ["env", f"LD_LIBRARY_PATH={_PYTHON}/lib", f"PYTHONHOME={_PYTHON}", str(python), "-SP", _FORWARDER]
        first += [str(_PROXY_PORT), _PROXY_SOCKET]
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
            variables[name] = f"http://127.0.0.1:{_PROXY_PORT}"
    for name, value in variables.items():
        words += ["--setenv", name, value]
    return [*words, "--remount-ro", "/", "--chdir", "/repo", "/bin/sh", "-c", _INIT, command, *first]


def _system(hidden: Sequence[Path]) -> list[str]:
    words = []
    for place in map(Path, _SYSTEM):
        if place.is_symlink():
            words += ["--symlink", str(place.readlink()), str(place)]
        else:
            words += ["--ro-bind-try", str(place), str(place)]
    for pattern in _ETC:
        for place in Path("/etc").glob(pattern):
            words += ["--ro-bind-try", str(place), str(place)]
    # The service may be installed in /opt or /usr/src, with its .env and its data.
    private = {place.resolve() for place in (*hidden, Path.cwd(), Path("~").expanduser())}
    covered = {place for place in private if _in_system(place) and str(place) not in (*_PATH, "/usr")}
    for place in sorted(covered):
        if place.is_dir() and covered.isdisjoint(place.parents):
            words += ["--tmpfs", str(place), "--remount-ro", str(place)]
    return words


def _path() -> str:
    own = (entry for entry in os.environ.get("PATH", "").split(":") if _in_system(Path(entry)))
    return ":".join(dict.fromkeys([f"{_HOME}/.local/bin", *own, *_PATH]))


def _in_system(place: Path) -> bool:
    return any(place.is_relative_to(system) for system in _SYSTEM)
