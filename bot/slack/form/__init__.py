"""Forms: for a routine, and for an answer or an edited result."""
