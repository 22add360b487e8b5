"""A real file system that a test can fill. Mounting it needs root, or sudo with no password."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path


def _as_root(*command, check=True):
    return subprocess.run([*(["sudo", "-n"] if os.geteuid() else []), *command], check=check)


class SmallDisk:
    def __init__(self, megabytes):
        self._size = f"size={megabytes}m"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="opsconsole-disk-"))
        _as_root("mount", "-t", "tmpfs", "-o", f"{self._size},mode=1777", "tmpfs", self.folder)
        return self

    def __exit__(self, *exception):
        _as_root("umount", "--lazy", self.folder)
        self.folder.rmdir()

    def fill(self):
        """It shrinks first, so that filling a large one is quick."""
        used = os.statvfs(self.folder)
        size = (used.f_blocks - used.f_bfree) * used.f_frsize + 8 * 2**20
        _as_root("mount", "-o", f"remount,size={size}", self.folder)
        with (self.folder / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(4096))

    def make_room(self):
        (self.folder / "filler").unlink()
        _as_root("mount", "-o", f"remount,{self._size}", self.folder)
