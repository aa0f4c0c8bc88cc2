"""The HTTP server: webhooks, the API and the health check."""
