"""Runs inside the sandbox, on CPython for WASI. Importing happens once, at build time, and is then frozen."""
