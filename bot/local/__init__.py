"""A small Slack that runs beside the bot and meets it only at the wire."""
