"""Runs tool calls. Start at `execution`: `guardian` judges a call first, and `app_tools` isolates an app's code."""
