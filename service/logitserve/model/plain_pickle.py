"""Loading of pickles that hold only builtin data, and so cannot run code."""

import pickle
import pickletools

_STRING_OPCODES = {
    *("BINUNICODE", "SHORT_BINUNICODE", "BINBYTES", "SHORT_BINBYTES"),
}
_REFERENCE_OPCODES = {"BINGET", "LONG_BINGET"}
_OTHER_OPCODES = {
    *("PROTO", "FRAME", "STOP", "MARK", "NONE", "NEWTRUE", "NEWFALSE", "BINFLOAT"),
    *("BININT", "BININT1", "BININT2", "LONG1"),
    *("EMPTY_LIST", "APPEND", "APPENDS", "EMPTY_DICT", "SETITEM", "SETITEMS"),
}
_MAX_EXPANSION_FACTOR = 10


class ForeignPickleError(pickle.UnpicklingError):
    """The pickle refers to a Python class or function."""


def load_plain_pickle(data: bytes) -> object:
    """Unpickle `data` after checking that its opcodes can build only JSON's types and bytes.

    Only strings may be referenced twice, up to a total size, so a small file cannot expand into a
    huge value.

    Raises:
        ForeignPickleError: `data` holds Python objects.
        Exception: `data` is corrupt. pickle documents no limit to what it raises.
    """
    memo_lengths: list[int | None] = []  # None stands for a container
    string_length: int | None = None
    remaining_length = _MAX_EXPANSION_FACTOR * len(data)
    for opcode, argument, _ in pickletools.genops(data):
        name = opcode.name
        if name in _OTHER_OPCODES:
            string_length = string_length if name == "FRAME" else None
        elif name in _STRING_OPCODES:
            string_length = len(argument or "")
        elif name == "MEMOIZE":
            memo_lengths.append(string_length)
        elif name in _REFERENCE_OPCODES:
            string_length = memo_lengths[argument or 0]
            remaining_length -= string_length or 0
            if string_length is None or remaining_length < 0:
                raise pickle.UnpicklingError("a container is referenced twice")
        elif name in ("GLOBAL", "STACK_GLOBAL"):
            raise ForeignPickleError
        else:
            raise pickle.UnpicklingError(f"the opcode {name} is not allowed")
    return pickle.loads(data)
