"""Email: what a message says, how it is put together, and the server that takes it."""
