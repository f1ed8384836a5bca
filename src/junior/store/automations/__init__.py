"""Stored tasks, Watches, Events and dispatches. The rules for them are in `junior.automations`."""
