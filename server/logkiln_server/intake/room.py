"""New logs leave the last of the disk alone, since deleting logs needs room too."""

import shutil
from pathlib import Path

from logkiln_core.errors import UnavailableError
from logkiln_server import limits


def check_room(folder: Path) -> None:
    disk = shutil.disk_usage(folder)
    if disk.free < min(limits.SPARE_DISK_BYTES, disk.total * limits.SPARE_DISK_SHARE):
        raise UnavailableError("the server's disk is full; free some space there, or delete logs with rm or expire")
