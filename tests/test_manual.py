"""What `mkdocs build --strict` cannot check: the index, links that enter or leave docs/, and each setting's row."""

import functools
import re
from pathlib import Path

from junior.settings import Settings

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
INDEX = DOCS / "index.md"
PAGES = sorted(DOCS.rglob("*.md"))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


@functools.cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return {((page.parent / (file or page.name)).resolve(), anchor) for file, anchor in found}


def test_the_readme_leads_to_every_page_through_the_index():
    """GitHub shows no navigation."""
    assert (INDEX, "") in links(ROOT / "README.md")
    assert set(PAGES) - {target for target, _ in links(INDEX)} == {INDEX}


def test_every_link_that_enters_or_leaves_the_site_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*ROOT.glob("*.md"), *PAGES]
        for target, anchor in links(page)
        if not (page.is_relative_to(DOCS) and target.is_relative_to(DOCS))
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_setting_has_a_row():
    first_cells = "".join(re.findall(r"^\| (.*?) \|", prose(DOCS / "reference/settings.md"), re.MULTILINE))
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in first_cells] == []
