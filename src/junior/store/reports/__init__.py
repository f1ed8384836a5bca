"""Read-only queries for the API, the dashboard and the terminal. Start at `views`."""
