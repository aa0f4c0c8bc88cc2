"""Routines as files: Markdown with YAML front matter, where the body is the playbook."""
