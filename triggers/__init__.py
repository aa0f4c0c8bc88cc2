"""When a run begins."""
