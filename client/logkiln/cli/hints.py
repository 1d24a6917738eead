"""What someone probably meant by a name that no log has."""

import os
from collections.abc import Mapping
from shlex import quote
from typing import Any


def for_missing_log(message: str, options: Mapping[str, Any]) -> str | None:
    """`options` are those of the command, so that no hint names one which it lacks."""
    given = (each for value in options.values() for each in (value if isinstance(value, list | tuple) else [value]))
    name = next((each for each in given if isinstance(each, str) and message.endswith(f"named {each!r}")), None)
    if name is None:
        return None
    from logkiln_core.compression import split_suffix  # slow to load, and every command imports this module

    stem, suffix = split_suffix(name)
    reads_a_server = options.get("archive", "") is None and "all" not in options  # --all is for changing logs
    if name.endswith(".kiln") and reads_a_server:
        return f"to read an archive, give -a {quote(name)}"
    if suffix:
        return f"a log's name lacks its file's .{suffix}: try {quote(stem)}"
    if "against" in options and os.path.isdir(name):  # noqa: PTH112 (Path raises for a long name)
        return f"to check a folder of originals, give --against {quote(name)}"
    if "names" in options and "since" in options and (name.endswith("/") or "*" in name):
        return f"to select several, give --name {quote(name + '*' if name.endswith('/') else name)}"
    if os.path.isfile(name):  # noqa: PTH113
        return "that is a file, and this command reads stored logs"
    return None
