"""Missions and Night Shift in Slack. In a button's value, the organisation stands where a project would as `-`."""
