"""Slack: its requests, its Web API and everything written in Block Kit."""
