"""What a person can do, shared by the routes and the dashboard's pages."""
