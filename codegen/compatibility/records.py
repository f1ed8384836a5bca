"""Compares the stored records of two contracts."""

from collections.abc import Iterator

from codegen import tables
from codegen.compatibility.changes import NOBODY, Change, Party
from codegen.compatibility.shapes import Comparison
from codegen.schemas import Schema, Schemas


def compare(store: Comparison) -> Iterator[Change]:
    before, after = _by_table(store.old), _by_table(store.new)
    yield from (Change(after[table]["title"], f"table {table} added") for table in after.keys() - before.keys())
    for table, old in before.items():
        title = old["title"]
        if table not in after:
            yield Change(title, f"table {table} removed", Party.STORE)
            continue
        new = after[table]
        store.seen.add((title, new["title"]))
        # A row knows columns, so a field that kept its column is compared under the name that it had.
        old_names = {tables.column_name(old, name): name for name in old["properties"]}
        names = {name: old_names.get(tables.column_name(new, name), name) for name in new["properties"]}
        for name, was in names.items():
            if name != was:
                # `junior import` knows a field by its name and by its column's, and by no name in between.
                breaks = Party.STORE if was in old["x-sql"].get("columns", {}) else NOBODY
                yield Change(f"{title}.{was}", f"renamed to {name}, in the same column", breaks)
            elif name in old["properties"] and tables.column_name(new, name) not in old_names:
                yield Change(f"{title}.{name}", f"moved to the column {tables.column_name(new, name)}", Party.STORE)
        fields = {names[name]: schema for name, schema in new["properties"].items()}
        required = [names[name] for name in new["required"]]
        yield from store.compare(title, old, new | {"properties": fields, "required": required})
        yield from _compare_keys(old, new)


def _by_table(schemas: Schemas) -> dict[str, Schema]:
    return {schema["x-sql"]["table"]: schema for schema in schemas.values() if "x-sql" in schema}


def _compare_keys(old: Schema, new: Schema) -> Iterator[Change]:
    title = old["title"]
    existing = {tables.column_name(old, name) for name in old["properties"]}
    before, after = _constraints(old), _constraints(new)
    for name in before.keys() - after.keys():
        # Old workers count on a unique key to refuse a repeat.
        yield Change(title, f"{name} removed", Party.STORE if name.startswith(("unique", "primary")) else NOBODY)
    for name in after.keys() - before.keys():
        # A new column is null in every old row, and a null breaks no key.
        binds_old_rows = not name.startswith("index") and existing.issuperset(after[name])
        yield Change(title, f"{name} added", Party.STORE if binds_old_rows else NOBODY)


def _constraints(record: Schema) -> dict[str, list[str]]:
    """The columns of each key and index, by a description that differs whenever they do."""
    sql = record["x-sql"]
    found = [("primary key", sql["primaryKey"], "")]
    found += [("foreign key", [name], f" to {target}") for name, target in sql.get("foreignKeys", {}).items()]
    for index in sql.get("indexes", []):
        where = f" where {index['where']}" if "where" in index else ""
        found.append(("unique index" if index.get("unique") else "index", index["columns"], where))
    described = {}
    for kind, fields, rest in found:
        columns = [tables.column_name(record, name) for name in fields]
        described[f"{kind} ({', '.join(columns)}){rest}"] = columns
    return described
