"""A run's work on repos and trackers, step by step in its journal."""
