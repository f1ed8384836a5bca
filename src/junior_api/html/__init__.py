"""Renders HTML: templates, Markdown and static files."""
