"""References to component schemas, and the names of those that no Python type defines."""

import re
from itertools import count
from typing import Any

type Schema = dict[str, Any]

REFERENCE_PREFIX = "#/components/schemas/"

# The schemas or examples of these request bodies depend on the loaded models.
PREDICT_REQUEST = "PredictRequest"
NEW_CASE = "NewCase"
NEW_OUTCOME = "NewOutcome"


def create_reference(schema_name: str) -> Schema:
    """Return a schema that refers to the component `schema_name`."""
    return {"$ref": REFERENCE_PREFIX + schema_name}


def add_component(schemas: dict[str, Schema], name: str, schema: Schema) -> Schema:
    """Add `schema` to `schemas` under a valid, unique form of `name`, and return a reference."""
    # Generators derive class names from the letters and digits alone.
    used_identifiers = set(map(_get_identifier, schemas))
    stem = unique_name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    suffixes = count(2)
    while _get_identifier(unique_name) in used_identifiers:
        unique_name = f"{stem}-{next(suffixes)}"
    schemas[unique_name] = schema
    return create_reference(unique_name)


def _get_identifier(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
