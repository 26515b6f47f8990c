"""The folder in which a run keeps what it needs to go on after an interruption."""

import json
from pathlib import Path
from typing import Any

from ..config import FILE
from ..errors import InputError


def work_folder(out: Path, settings: dict[str, Any]) -> Path:
    """`out/unfinished`: new, or left by an interrupted run with the same settings. Weights are never overwritten."""
    check_unused(out)
    work = out / "unfinished"
    description, record = json.dumps(settings, default=lambda path: str(path.resolve())), work / "plan.json"
    if work.exists() and not (record.exists() and record.read_text() == description):
        raise InputError(f"{work} is from a run with other settings. Repeat that command, or name a new folder")
    work.mkdir(parents=True, exist_ok=True)
    record.write_text(description)
    return work


def check_unused(out: Path) -> None:
    if (out / FILE).exists():
        raise InputError(f"{out} already holds weights. Name a new folder, and use --start {out} to go on from them")
