"""Dispatch among any number of nodes on PostgreSQL, through PgQueuer."""
