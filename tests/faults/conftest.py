from tests.databases import database_url, postgresql
from tests.service.conftest import bot, model, no_settings_from_outside, site, slack, stopped

__all__ = ["bot", "database_url", "model", "no_settings_from_outside", "postgresql", "site", "slack", "stopped"]
