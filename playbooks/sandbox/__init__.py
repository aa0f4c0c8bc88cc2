"""Runs scripts with no files, environment, processes or network. The runtimes load only in child processes."""

from playbooks.sandbox.sandboxes import Sandboxes
from playbooks.sandbox.script import (
    Answer,
    BadCall,
    BadScript,
    Call,
    SandboxUnavailable,
    Script,
    ScriptFailed,
)

__all__ = [
    "Answer",
    "BadCall",
    "BadScript",
    "Call",
    "SandboxUnavailable",
    "Sandboxes",
    "Script",
    "ScriptFailed",
]
