"""The dashboard: one module for each page. `app` serves every handler that it finds here."""
