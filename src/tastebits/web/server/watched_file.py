"""A model file that may be replaced while it is served."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from tastebits.api.model import Model, load
from tastebits.data.files import PathLike, expanded
from tastebits.errors import InputError


class WatchedFile:
    """Its `generation` stands for the state of the file when it was last looked at."""

    def __init__(self, path: PathLike) -> None:
        self.path = expanded(path)
        self.generation = self._signature()

    def is_still(self) -> bool:
        """Tell whether the file is as it was at the last look, and so is not being written."""
        before, self.generation = self.generation, self._signature()
        return self.generation == before

    def load(self) -> Model:
        if not (os.access(self.path, os.R_OK) and self.path.is_file()):
            return load(self.path)  # which says why not
        # Loading maps the file, and a mapped file that `cp` cuts short would kill the process.
        with tempfile.TemporaryDirectory() as folder:
            copy = shutil.copyfile(self.path, Path(folder, "model"))
            try:
                return load(copy)
            except InputError as error:
                raise InputError(str(error).replace(str(copy), str(self.path))) from None

    def _signature(self) -> str:
        try:
            status = self.path.stat()
        except OSError:
            return "missing"
        marks = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return f"{hash(marks) % 2**48:012x}"
