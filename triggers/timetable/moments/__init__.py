"""Single moments in words, such as "tomorrow at 9" or "in 2 hours"."""
