"""Says which changes since a commit are safe, and which break someone."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path

from codegen import migrations
from codegen.compatibility import changelog, changes, records, routes, snapshots
from codegen.compatibility.changes import Change, Party
from codegen.compatibility.shapes import Comparison
from codegen.compatibility.snapshots import Snapshot
from codegen.schemas import DEFS, SchemaError

_FILE_OWNERS = {
    "ScenarioTable": Party.TABLE,
    "PluginManifest": Party.MANIFEST,
    "Policy": Party.POLICY,
    "ExportLine": Party.STORE,
}


def report(root: Path, ref: str) -> bool:
    """Print how the checkout differs from `ref`, and say if it passes. Raises `GitError` or `SchemaError`."""
    old, new = snapshots.of_commit(root, ref), snapshots.of_checkout(root)
    found = migrations.missing(new.schemas, root / snapshots.VERSIONS)
    if old.schemas:
        found += compare(old, new, datetime.now(UTC).date())
        if any(change.new_format for change in found) and new.migrations.keys() <= old.migrations.keys():
            # Only a migration tells an old worker that a row which it cannot read may be sound.
            advice = "a new format has no migration: run `python -m codegen --migration NAME`"
            found.append(Change("migrations", advice, Party.STORE))
    else:
        print(f"{ref} has no schemas, so all of them are new.")
    found, announced = changes.merged(found), changelog.announced_since(root, ref)
    for change in found:
        print(f"{change}; allowed by the changelog" if change.is_excused(announced) else change)
    breaking, excused = sum(bool(each.breaks) for each in found), sum(each.is_excused(announced) for each in found)
    allowed = f" ({excused} allowed by the changelog)" if excused else ""
    print(f"Against {ref}: {breaking} breaking{allowed}, {len(found) - breaking} safe.")
    return breaking == excused


def compare(old: Snapshot, new: Snapshot, today: date) -> Iterator[Change]:
    comparisons = {party: Comparison(old.schemas, new.schemas, today, party) for party in Party}
    try:
        yield from routes.compare(old.openapi, new.openapi, comparisons[Party.REQUEST], comparisons[Party.RESPONSE])
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise SchemaError(f"schemas/api/openapi.yaml: a route is malformed, or names nothing: {error!r}") from None
    yield from records.compare(comparisons[Party.STORE])
    kept = old.schemas.keys() & new.schemas.keys()
    for title in kept & _FILE_OWNERS.keys():
        yield from _compare_type(comparisons[_FILE_OWNERS[title]], title)
    # What no route, row or table holds is there for programs: `AgentRun`, or what `junior chat` prints as JSON.
    for title in kept - {title for comparison in comparisons.values() for title, _ in comparison.seen}:
        yield from _compare_type(comparisons[Party.PROGRAM], title)
    for title in old.schemas.keys() - kept:
        yield comparisons[_FILE_OWNERS.get(title, Party.PROGRAM)].removal(title, old.schemas[title], "type removed")
    yield from (Change(title, "type added") for title in new.schemas.keys() - kept)
    for name, text in old.migrations.items():
        if new.migrations.get(name) != text:  # `junior upgrade` would refuse the database
            yield Change(name, "migration edited" if name in new.migrations else "migration removed", Party.STORE)
    yield from (Change(name, "migration added") for name in new.migrations.keys() - old.migrations.keys())


def _compare_type(comparison: Comparison, title: str) -> Iterator[Change]:
    return comparison.compare(title, {"$ref": DEFS + title}, {"$ref": DEFS + title})
