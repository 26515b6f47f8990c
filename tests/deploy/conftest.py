"""A machine whose docker and nuctl are stand-ins."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from splitgcn.cli.main import main


@pytest.fixture
def machine():
    route = {"rule": "Host(`cvat.test`)", "entrypoints": "websecure", "tls.certresolver": "lets-encrypt"}
    labels = {f"traefik.http.routers.cvat-ui.{key}": value for key, value in route.items()}
    return {
        "containers": {
            "cvat_server": {"networks": ["team_cvat"]},
            "cvat_ui": {"networks": ["team_cvat"], "image": "cvat/ui:v2.73.0", "labels": labels},
            "nuclio": {"networks": ["team_cvat"], "image": "nuclio/dashboard:1.16.3-amd64"},
        },
        "networks": {"bridge": False, "team_cvat": False},  # whether each is internal
        "tools": ["docker", "nuctl", "nvidia-smi"],
        "answer": {"polygons": [{}], "device": "cuda"},
        **{"cvat": "2.73.0", "nuctl": "1.16.3", "runtimes": ["runc", "nvidia"], "system": "Debian"},
        **{"calls": [], "projects": [], "records": {}, "failing": []},
    }


@pytest.fixture
def on_machine(machine, tmp_path, monkeypatch, capsys):
    state, tools = tmp_path / "machine.json", tmp_path / "bin"
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setenv("FAKE_MACHINE", str(state))
    monkeypatch.setenv("PATH", str(tools))

    def run(*words):
        shutil.rmtree(tools, ignore_errors=True)
        tools.mkdir()
        for name in machine["tools"]:
            (tools / name).write_text(f"#!{sys.executable} -I\n{Path(__file__).with_name('fake_tools.py').read_text()}")
            (tools / name).chmod(0o755)
        state.write_text(json.dumps(machine))
        status = main(list(map(str, words)))
        machine.update(json.loads(state.read_text()))
        return status, "".join(capsys.readouterr())

    return run
