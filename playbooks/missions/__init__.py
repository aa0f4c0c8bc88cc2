"""Missions. `shipped`, `catalogue`, `presets` and `choosing` are pure: they say which steps a worker is held to."""
