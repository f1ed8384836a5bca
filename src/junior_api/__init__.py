"""The web API: access checks, web input and API errors."""
