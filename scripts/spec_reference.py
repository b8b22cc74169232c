"""Renders the spec's keys as Markdown, from the pydantic models and their attribute docstrings.

pydantic's `use_attribute_docstrings` would parse the source at every start of the service.
"""

import ast
import inspect
import json
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from logitserve.features.spec import ModelSpec

HEADER = """# Spec keys

`scripts/generate_reference.py` writes this page from the code. [Specs](specs.md) has an example.
Each section is a TOML table, and a type in brackets is an array. A key without a default is
optional, unless it is marked as required. An unknown key is an error.
"""
TYPE_NAMES = {str: "string", float: "number", int: "integer", bool: "boolean"}


def read_attribute_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Return the docstring of each field of `model`, including inherited ones, on one line."""
    docstrings = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    docstrings[name] = " ".join(text.split())
    return docstrings


def format_type(annotation: Any, models: list[type[BaseModel]]) -> str:
    """Return the TOML type of `annotation`, and append any new model that it links to `models`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return " or ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin is Annotated:
        return format_type(arguments[0], models)
    names = [
        "…" if item is ... else format_type(item, models)
        for item in arguments
        if item is not NoneType
    ]
    if origin is UnionType:
        return " or ".join(names)
    if origin is tuple:
        return f"[{', '.join(names)}]"
    if origin is dict:
        return f"table of {names[1]}"
    if annotation in TYPE_NAMES:
        return TYPE_NAMES[annotation]
    if annotation not in models:
        models.append(annotation)
    return f"[{annotation.__name__}](#{annotation.__name__.lower()})"


def format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, BaseModel) or field.default in (None, "", (), {}):
        return ""
    return f"`{json.dumps(field.default)}`"


def render_spec_reference() -> str:
    lines, models = [HEADER], [ModelSpec]
    for model in models:  # `format_type` appends the nested models.
        docstrings = read_attribute_docstrings(model)
        lines += [f"## {model.__name__}\n", f"{inspect.getdoc(model)}\n"]
        lines += ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
        for name, field in model.model_fields.items():
            type_name, default = format_type(field.annotation, models), format_default(field)
            lines.append(f"| `{name}` | {type_name} | {default} | {docstrings[name]} |")
        lines.append("")
    return "\n".join(lines)
