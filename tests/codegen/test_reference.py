"""The generated reference pages, and the matrix of where a reply goes."""

import codecs
import json
import shutil
from pathlib import Path

import pytest

from codegen import schemas
from codegen.matrix import PAGE, render
from tests.test_manual import anchors

ROOT = Path(__file__).parents[2]
SCHEMAS = schemas.load(ROOT / "schemas")


def test_every_schema_and_operation_has_its_place():
    paths = json.loads((ROOT / "src/junior_api/openapi.json").read_bytes())["paths"]
    operations = {node["operationId"].lower() for node in schemas.objects(paths) if "operationId" in node}
    assert {title.lower() for title in SCHEMAS} <= anchors(ROOT / "docs/reference/fields.md")
    assert anchors(ROOT / "docs/reference/routes.md") == operations | {"routes"}


@pytest.fixture
def matrix(tmp_path, monkeypatch):
    """Renders the matrix's page in a scratch copy, which is the working folder."""
    shutil.copytree(ROOT / "scenarios", tmp_path / "scenarios")
    (tmp_path / PAGE).parent.mkdir(parents=True)
    shutil.copy(ROOT / PAGE, tmp_path / PAGE)
    monkeypatch.chdir(tmp_path)
    return lambda: render(SCHEMAS, Path("scenarios"))


def test_the_matrix_is_the_same_from_files_with_a_bom_and_crlf(matrix):
    for path in [PAGE, *Path("scenarios").glob("*.yaml")]:
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert matrix() == (ROOT / PAGE).read_text("utf-8")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [(PAGE, "# Turns\n", "needs one line `<!-- matrix"), ("scenarios/new.yaml", "a: 1\nb: ]", "line 2")],
)
def test_a_broken_file_is_named_with_its_cause(matrix, file, text, cause):
    Path(file).write_text(text)
    with pytest.raises(schemas.SchemaError, match=f"^{file}: .*{cause}"):
        matrix()
