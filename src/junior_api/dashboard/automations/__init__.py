"""The pages of tasks and Watches."""
