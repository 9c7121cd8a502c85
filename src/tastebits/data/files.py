"""Changing a file: editors take turns, a failure leaves the old one whole, and secrets stay so."""

import glob
import os
import secrets
import shutil
import signal
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tastebits.data.interrupts import unwinding_on
from tastebits.errors import InputError

PathLike = str | os.PathLike[str]

_QUIET_SECONDS = 2


def expanded(path: PathLike) -> Path:
    """Return `path` with its `~` spelled out. `Path`'s own way fails on a name like `~$a.xlsx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_writable(path: PathLike) -> Path:
    """Return where `path` leads, or say why it cannot be written. Call before long work."""
    target = Path(os.path.realpath(expanded(path)))
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not an ordinary file")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {target.parent}")
    return target


@contextmanager
def editing(path: PathLike) -> Iterator[Path]:
    """Wait until nobody else is changing `path`, and keep them out. Gives where `path` leads.

    Wrap a whole load, change and save in it, or one editor's save undoes another's. A thread may
    enter again. The system frees the lock of a process that dies.
    """
    from filelock import FileLock, Timeout

    target = check_writable(path)
    lock_file = _beside(target, "lock")
    # The file is empty, and open to all so that one left by a killed editor stops no other account.
    lock = FileLock(lock_file, mode=0o666, is_singleton=True)
    with unwinding_on(signal.SIGTERM):
        try:
            turn = lock.acquire(timeout=_QUIET_SECONDS)
        except Timeout:
            print(f"Waiting for another program to finish with {target}.", file=sys.stderr)
            turn = lock.acquire()
        with turn:
            try:
                yield target
            finally:
                if lock.lock_counter == 1:
                    with suppress(OSError):  # whoever waits on this file goes on to a new one
                        lock_file.unlink()


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Give a draft to write to, which takes the place of `path` only once it is complete.

    The file keeps the old one's owner, group and permissions. A `private` one is never open to
    everyone, and if new is its owner's alone.
    """
    with editing(path) as target:
        # A folder, since a library may write through a temporary file of its own beside the draft.
        prefix = _beside(target, "draft-").name
        for stale in target.parent.glob(glob.escape(prefix) + "?" * 8):  # its writer was killed
            shutil.rmtree(stale, ignore_errors=True)
        folder = target.with_name(prefix + secrets.token_hex(4))
        try:
            folder.mkdir(0o700)
            draft = folder / target.name
            draft.touch(0o600 if private else 0o666)
            mode = stat.S_IMODE(draft.stat().st_mode)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                mode = _inherit_access(target, draft)
            draft.chmod(mode & ~stat.S_IRWXO if private else mode)
            draft.replace(target)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _beside(target: Path, role: str) -> Path:
    """Return a hidden name that belongs to `target` alone, and is short enough for any system."""
    name = os.fsencode(target.name)
    short = target.name if len(name) <= 200 else f"{target.name[:48]}{zlib.crc32(name):08x}"
    return target.with_name(f".{short}.{role}")


def _inherit_access(old: Path, new: Path) -> int:
    """Give `new` the owner, group and access lists of `old`. Return the mode that it may have."""
    before = old.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, before.st_gid), (before.st_uid, -1)):
            with suppress(OSError):  # only a member may choose the group, and only root the owner
                os.chown(new, owner, group)
    shutil.copystat(old, new)
    os.utime(new)
    mode = stat.S_IMODE(before.st_mode)
    return mode if new.stat().st_gid == before.st_gid else mode & ~stat.S_IRWXG
