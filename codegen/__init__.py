"""Turns `schemas/` into types, tables, the OpenAPI document, clients and reference pages. Start at `__main__`."""
