"""Random edits of bytes, and of nested dictionaries and lists."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from random import Random
from typing import Any

EDGE_NUMBERS = [
    *(0, 1, -1, 2, 21, 2**31, 2**63 - 1, -(2**63), 2**64, 0.0, 0.5, 5e-324, 1e-300, 1e-100, 1e-12),
    *(1e12, -1e12, 1e99, 1e100, -1e100, 1e308, -1e308, math.inf, math.nan),
]
EDGE_VALUES = [
    *(
        None,
        True,
        False,
        "",
        " ",
        "?",
        "a" * 300,
        "\0",
        "\n",
        "é",
        "{",
        "1e999",
        "nan",
        "0",
        b"\xff",
    ),
    *([], {}, [[]], [0, 0], *EDGE_NUMBERS),
]

# A container, one of its keys or indices, and the dictionary keys that lead to that member.
type Location = tuple[Any, Any, tuple[object, ...]]


def mutate_bytes(data: bytes, generator: Random) -> bytes:
    """Replace, delete, insert or copy up to three short ranges."""
    for _ in range(generator.randint(1, 3)):
        start, source = generator.randint(0, len(data)), generator.randint(0, len(data))
        size = generator.choice([1, 1, 1, 2, 4, 8, 64])
        inserted = generator.choice(
            [generator.randbytes(size), bytes(size), b"\xff" * size, data[source : source + size]]
        )
        inserted, removed_size = generator.choice([(inserted, size), (inserted, 0), (b"", size)])
        data = data[:start] + inserted + data[start + removed_size :]
    return data


class StructureMutator:
    """Edits that keep a document well formed, so that it gets past the parser.

    Args:
        documents: Valid documents, whose members are copied to the same paths in others.
    """

    def __init__(self, documents: Iterable[Any]) -> None:
        self._values = defaultdict[tuple[object, ...], list[Any]](list)
        self._keys = defaultdict[tuple[object, ...], list[Any]](list)
        for document in documents:
            for parent, key, path in _iter_locations(document):
                self._values[path].append(parent[key])
                if type(parent) is dict and key not in self._keys[path[:-1]]:
                    self._keys[path[:-1]].append(key)

    def mutate_document(self, document: Any, generator: Random) -> None:
        """Make up to three edits in place. Each path is as likely, however often it occurs."""
        for _ in range(generator.choice([1, 1, 2, 3])):
            locations = defaultdict[tuple[object, ...], list[Location]](list)
            for location in _iter_locations(document):
                locations[location[2]].append(location)
            if locations:
                candidates = generator.choice(list(locations.values()))
                self._edit_member(*generator.choice(candidates), generator)

    def _edit_member(
        self, parent: Any, key: Any, path: tuple[object, ...], generator: Random
    ) -> None:
        value = parent[key]
        match generator.randrange(8):
            case 0:
                del parent[key]
            case 1 if type(parent) is list:
                parent.append(deepcopy(value))
            case 1 | 2 if type(parent) is dict and self._keys[path[:-1]]:
                key = generator.choice(self._keys[path[:-1]])
                parent[key] = deepcopy(generator.choice(self._values[*path[:-1], key]))
            case 3 if self._values[path]:
                parent[key] = deepcopy(generator.choice(self._values[path]))
            case 4 if type(value) is float:
                parent[key] = value * generator.choice([-1, 1 + 2**-52, 1e-9, 1e3, 1e9, 1e60])
            case 4 if type(value) is int:
                parent[key] = value + generator.choice([-1, 1])
            case 5 | 6 if type(value) in (int, float):
                parent[key] = generator.choice(EDGE_NUMBERS)
            case _:
                parent[key] = deepcopy(generator.choice(EDGE_VALUES))


def _iter_locations(parent: Any, path: tuple[object, ...] = ()) -> Iterator[Location]:
    if type(parent) not in (dict, list):
        return
    for key in parent if type(parent) is dict else range(len(parent)):
        child_path = (*path, key if type(parent) is dict else None)
        yield parent, key, child_path
        if type(parent[key]) in (dict, list):
            yield from _iter_locations(parent[key], child_path)
