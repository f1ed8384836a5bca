"""Writes the Pydantic types."""

import copy
import json

import datamodel_code_generator as generator
from datamodel_code_generator.enums import StrictTypes

from codegen.schemas import Schemas, objects


def render(schemas: Schemas) -> str:
    definitions = copy.deepcopy(schemas)
    for definition in definitions.values():
        # The name comes from the key, and the base class refuses unknown fields.
        for keyword in ("title", "examples", "x-sql"):
            definition.pop(keyword, None)
        if "properties" in definition:
            definition.pop("additionalProperties")
        if any("-" in name for name in definition.get("properties", {})):
            definition["customBasePath"] = "junior.contract.base.Hyphenated"
    for node in objects(definitions):
        if node.get("deprecated") is True:
            del node["deprecated"]  # Junior must go on filling the field, and Pydantic would warn at each use
        if node.get("format") == "date-time":
            del node["format"]
            node["customTypePath"] = "junior.contract.base.Instant"
        if node.get("type") == "integer" and not node.keys() & {"const", "enum"}:
            node["customTypePath"] = "junior.contract.base.Integer"
    source = generator.generate(
        json.dumps({"$defs": definitions}),
        input_file_type=generator.InputFileType.JsonSchema,
        output_model_type=generator.DataModelType.PydanticV2BaseModel,
        target_python_version=generator.PythonVersion.PY_311,
        base_class="junior.contract.base.Contract",
        custom_file_header='"""The types of every schema."""',
        skip_root_model=True,
        snake_case_field=True,
        no_alias=True,
        strict_types=list(StrictTypes),
        strict_nullable=True,
        field_constraints=True,
        use_annotated=True,
        use_type_alias=True,
        enum_field_as_literal=generator.LiteralType.All,
        use_schema_description=True,
        use_field_description=True,
        use_single_line_docstring=True,
        formatters=[],
    )
    return f"{source}\n\n__all__ = {list(schemas)}\n"
