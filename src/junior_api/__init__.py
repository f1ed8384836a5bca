"""The HTTP API and the dashboard. `app` joins the routes, and `auth` finds each request's caller."""
