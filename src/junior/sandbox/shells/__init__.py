"""The two shells, `bubblewrap` and `bashkit`. Nothing ever runs on the bare host.

`choice` picks one. It turns a `view.View` and a command into a program, which `processes` runs within its limits.
"""
