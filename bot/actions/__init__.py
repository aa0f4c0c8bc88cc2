"""One function for each thing that a person can do, with its permission check."""
