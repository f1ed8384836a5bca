"""The routes of the HTTP API, one module for each resource. `app` serves every handler that it finds here."""
