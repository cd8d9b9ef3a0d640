"""Telling that a file has changed, without reading it."""

import sys
from pathlib import Path
from typing import NamedTuple

_TICKS_BEFORE_1970 = 116_444_736_000_000_000  # Windows counts 100 ns from 1601


class FileState(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    changed_ns: int
    """The system's own: copying an older file into place cannot keep it."""

    @property
    def latest_ns(self) -> int:
        return max(self.modified_ns, self.changed_ns)


def file_state(path: Path) -> FileState:
    status = path.stat()
    changed_ns = status.st_ctime_ns
    if sys.platform == "win32":  # where that is the time of creation
        import ctypes
        import msvcrt

        basic_info = (ctypes.c_int64 * 5)()
        with path.open("rb", buffering=0) as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            ctypes.windll.kernel32.GetFileInformationByHandleEx(
                handle, 0, basic_info, ctypes.sizeof(basic_info)
            )
        changed_ns = (basic_info[3] - _TICKS_BEFORE_1970) * 100
    return FileState(status.st_ino, status.st_size, status.st_mtime_ns, changed_ns)
