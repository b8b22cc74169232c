"""The schemas of a model's record, by name and by position.

They list the canonical values. The parsers accept more spellings, which a generated client could
not distinguish from errors.
"""

import re

from logitserve.features.spec import Feature
from logitserve.features.value_parsers import MISSING, ValueParser
from logitserve.model.logistic import LogisticModel
from logitserve.server.openapi.references import Schema, add_component

_NULL: Schema = {"type": "null"}
_MISSING_CODE: Schema = {"type": "number", "minimum": 0, "maximum": 0, "description": "Missing"}


def add_record_schemas(schemas: dict[str, Schema], model: LogisticModel) -> Schema:
    """Add the components of `model`'s record to `schemas`, and return the schema of a record."""
    parsers, names = model.feature_parser.resolver.parsers, model.spec.positional_names
    properties: dict[str, Schema] = {}
    aliases: dict[str, Schema] = {}
    required_names = [feature.name for feature in model.spec.fields if _is_key_required(feature)]
    for feature in model.spec.fields:
        parser = parsers[feature.name]
        if feature.levels:
            options = _add_category_schemas(schemas, f"{model.name}-{feature.name}", parser)
        else:
            options = _create_number_options(parser)
        properties[feature.name] = {
            "title": feature.label or feature.name,
            "description": _describe_feature(parser),
            "anyOf": options if feature.name in required_names else [*options, _NULL],
        }
        level_options, measured_options = options[:1], []
        if measurement := feature.measurement:
            measured_options = [{"type": "number"}, {"type": "string"}]
            properties[measurement.name] = {
                "description": parsers[measurement.name].expected,
                "anyOf": [*measured_options, _NULL],
            }
            aliases |= _create_aliases(measurement.name, measurement.aliases, measured_options)
        aliases |= _create_aliases(feature.name, feature.aliases, options)
        aliases |= _create_aliases(feature.name, feature.word_aliases, level_options)
        aliases |= _create_aliases(feature.name, feature.loose_aliases, measured_options or options)

    record: Schema = {
        "type": "object",
        "description": "Any of the fields, by name or alias",
        "properties": properties | {k: v for k, v in aliases.items() if k not in properties},
    }
    if required_names:
        record |= {"description": "The fields, by name or alias", "required": required_names}
    row = {
        "type": "array",
        "description": "Every field, in order",
        "prefixItems": [properties[name] for name in names],
        "minItems": len(names),
        "maxItems": len(names),
    }
    return {
        "anyOf": [
            add_component(schemas, f"{model.name}-record", record),
            add_component(schemas, f"{model.name}-row", row),
        ]
    }


def _is_key_required(feature: Feature) -> bool:
    """Whether `feature` is required, and no key other than its name can supply it."""
    aliases = (*feature.aliases, *feature.word_aliases, *feature.loose_aliases)
    return feature.required and not aliases and not feature.measurement


def _describe_feature(parser: ValueParser) -> str:
    feature = parser.feature
    aliases = ", ".join((*feature.aliases, *feature.word_aliases, *feature.loose_aliases))
    return f"{parser.expected}. Also named {aliases}" if aliases else parser.expected


def _create_aliases(name: str, aliases: tuple[str, ...], options: list[Schema]) -> Schema:
    schema = {"description": f"An alias of {name}", "anyOf": [*options, _NULL]}
    return dict.fromkeys(aliases, schema)


def _create_number_options(parser: ValueParser) -> list[Schema]:
    if parser.feature.boolean:
        return [{"type": "boolean"}, {"type": "integer", "minimum": 0, "maximum": 1}]
    low, high = parser.feature.range
    options: list[Schema] = [{"type": "number", "minimum": low, "maximum": high}]
    if parser.parse(0) is MISSING:
        options.append(_MISSING_CODE)
    return [*options, {"type": "string", "description": "A number, with or without its unit"}]


def _add_category_schemas(
    schemas: dict[str, Schema], name: str, parser: ValueParser
) -> list[Schema]:
    """Return the options of a category, starting with its levels. No enum mixes two types."""
    feature = parser.feature
    levels = {
        "type": "string",
        "enum": [level.name for level in feature.levels],
        "x-enum-varnames": _create_member_names(feature),
    }
    options = [add_component(schemas, name, levels)]
    codes = {code for level in feature.levels for code in level.codes}
    codes |= {int(text) for text in levels["enum"] if re.fullmatch(r"-?[0-9]{1,15}", text)}
    if codes:
        if parser.parse(0) is MISSING:
            codes.add(0)
        code_schema = {"type": "integer", "enum": sorted(codes)}
        options.append(add_component(schemas, f"{name}-code", code_schema))
    if not any(parser.parse(value).error for value in (True, False)):
        options.append({"type": "boolean"})
    return options


def _create_member_names(feature: Feature) -> list[str]:
    """Return a unique identifier for each level, since `A+` and `A-` would share the default."""
    names = [re.sub(r"[^A-Z0-9]+", "_", level.name.upper()).strip("_") for level in feature.levels]
    identifiers = [name.replace("_", "") for name in names]
    return [
        name if name[:1].isalpha() and identifiers.count(identifier) == 1 else f"LEVEL_{index}"
        for index, (name, identifier) in enumerate(zip(names, identifiers, strict=True))
    ]
