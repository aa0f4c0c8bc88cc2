"""Who is talking, and what they see."""
