"""Telling the Parquet parts of one table by their names."""

import os
import re
from pathlib import Path
from typing import Any

from tastebits.data.files import expanded

_NUMBERING = re.compile(r"=[^/]*(?=/)|[0-9a-f]*[0-9][0-9a-f]*|(?<=-)[0-9a-f]{4}(?=-)")
_HIDDEN = re.compile(r"(^|/)[._]")


def find_parts(source: Any) -> tuple[str, ...]:
    """Return the files that `source` names, or none unless it names only Parquet.

    The files in a folder must differ only in their numbers, or in Hive's `key=value` folders:
    train and test are not one table.
    """
    found: list[Path] = []
    for given in source if isinstance(source, list | tuple) else [source]:
        if not isinstance(given, str | os.PathLike):
            return ()
        path = expanded(given).absolute()
        inside = path.rglob("*.parquet") if os.path.isdir(path) else []  # noqa: PTH112
        names = {file: file.relative_to(path).as_posix() for file in inside}
        files = sorted(file for file, name in names.items() if not _HIDDEN.search(name))
        files = files if names else [path]
        if (
            len({_NUMBERING.sub("", names.get(file, "")) for file in files}) != 1
            or files[0].suffix != ".parquet"
        ):
            return ()
        found += files
    return tuple(map(str, found))
