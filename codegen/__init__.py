"""Turns `schemas/` into the Pydantic types, the SQLModel tables and the OpenAPI bundle."""
