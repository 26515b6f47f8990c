"""Writing a file so that an interruption leaves what was there."""

import os
from pathlib import Path


def write_atomically(file: Path, data: bytes) -> None:
    """The bytes go to `NAME.PID.partial` first, which then takes the file's place."""
    partial = file.with_name(f"{file.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
