"""`deploy` and `doctor`, on a machine whose docker and nuctl are stand-ins."""

import json
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from safetensors.numpy import load_file

from splitgcn.cli.main import main
from splitgcn.config import FILE, Config
from splitgcn.deploy.staging import DEFAULT_PORT
from splitgcn.function.request import Request
from splitgcn.methods import BUNDLED, METHODS
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.runtime.torch_weights import save_network
from splitgcn.runtime.weights import Weights, read_weights, write_weights

FUNCTION = "nuclio-nuclio-splitgcn"


@pytest.fixture
def machine():
    return {
        "containers": {
            "cvat_server": {"network": "team_cvat"},
            "nuclio": {"network": "team_cvat", "image": "nuclio/dashboard:1.16.3-amd64"},
        },
        "tools": ["docker", "nuctl", "nvidia-smi"],
        **{"cvat": "2.73.0", "nuctl": "1.16.3", "runtimes": ["runc", "nvidia"], "answer": {"polygons": [{}]}},
        **{"calls": [], "projects": [], "failing": []},
    }


@pytest.fixture
def run(machine, tmp_path, monkeypatch, capsys):
    state, tools = tmp_path / "machine.json", tmp_path / "bin"
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setenv("FAKE_MACHINE", str(state))
    monkeypatch.setenv("PATH", str(tools))

    def run(*words):
        shutil.rmtree(tools, ignore_errors=True)
        tools.mkdir()
        for name in machine["tools"]:
            (tools / name).write_text(f"#!{sys.executable}\n{Path(__file__).with_name('fake_tools.py').read_text()}")
            (tools / name).chmod(0o755)
        state.write_text(json.dumps(machine))
        status = main(list(map(str, words)))
        machine.update(json.loads(state.read_text()))
        return status, "".join(capsys.readouterr())

    return run


def changes(machine):
    return [" ".join(call[:2]) for call in machine["calls"] if call[1] in ("build", "create", "deploy")]


def test_deploying_twice_is_safe(run, machine, tmp_path):
    for _ in range(2):
        status, said = run("deploy")
        assert (status, "answered a test request" in said) == (0, True)
        assert machine["containers"][FUNCTION] == {"network": "team_cvat", "port": DEFAULT_PORT}
    assert changes(machine) == ["docker build", "nuctl create", "nuctl deploy", "docker build", "nuctl deploy"]
    assert machine["config"]["spec"]["resources"] == {"limits": {"nvidia.com/gpu": 1}}
    assert {"Dockerfile", f"model/weights/{FILE}", "function/handler.py"} <= set(machine["built"])
    assert Request.parse(machine["probe"]).prompt.box.tolist() == [[30, 20], [131, 101]]
    assert not list((tmp_path / "temp").iterdir())
    assert run("doctor")[0] == 0


def test_a_second_function_gets_its_own_name_port_and_settings(run, machine):
    machine["runtimes"] = ["runc"]
    assert run("deploy")[0] == run("deploy", "--name", "hearts", "--output", "mask")[0] == 0
    config = machine["config"]
    assert config["metadata"]["annotations"]["name"] == "Split-GCN (hearts)"
    assert "resources" not in config["spec"]
    assert [entry["value"] for entry in config["spec"]["env"]] == ["cpu", "mask"]
    assert machine["containers"]["nuclio-nuclio-hearts"]["port"] > machine["containers"][FUNCTION]["port"]


def test_no_port_is_published_behind_the_dashboard(run, machine):
    machine["containers"]["cvat_server"]["env"] = ["CVAT_NUCLIO_INVOKE_METHOD=dashboard"]
    assert run("deploy")[0] == 0
    attributes = machine["config"]["spec"]["triggers"]["http"]["attributes"]
    assert attributes["disablePortPublishing"] and "port" not in attributes
    assert machine["calls"][-1][-1] == "http://nuclio:8070/api/function_invocations"


def test_a_dry_run_stages_the_weights_and_changes_nothing(run, machine, tmp_path):
    save_network(SplitGCN(Config()), tmp_path / "our weights")
    status, said = run("deploy", "--dry-run", "--cpu", "--weights", tmp_path / "our weights")
    (folder,) = (tmp_path / "temp").glob("splitgcn-*")
    assert (status, changes(machine)) == (0, [])
    assert "FLAVOUR=cpu" in said
    assert (folder / "model" / "weights" / FILE).read_bytes() == (tmp_path / "our weights" / FILE).read_bytes()


@pytest.mark.parametrize("options", [["--method", "delse"], ["--weights", BUNDLED["delse"]]])
def test_delse_is_a_second_interactor_with_four_clicks_and_no_box(run, machine, tmp_path, options):
    assert run("deploy", "--dry-run", *options)[0] == 0
    (folder,) = (tmp_path / "temp").glob("splitgcn-*")
    metadata = yaml.safe_load((folder / "function.yaml").read_text())["metadata"]
    annotations = metadata["annotations"]
    assert (metadata["name"], annotations["name"], annotations["min_pos_points"]) == ("delse", "DELSE", "4")
    assert "startswith_box" not in annotations
    staged, bundled = load_file(folder / "model" / "weights" / FILE), read_weights(method="delse").tensors
    assert staged.keys() == bundled.keys()  # with the encoder's updates, which the bundled file leaves to another
    assert all((staged[name] == bundled[name]).all() for name in staged)
    assert {f"{name}.onnx" for name in METHODS["delse"].graphs} <= {file.name for file in folder.rglob("*")}


def test_the_papers_network_gets_the_image_with_pytorch_even_on_a_cpu(run, machine, tmp_path):
    write_weights(Weights(METHODS["paper"].preset, {}), tmp_path / "paper")
    status, said = run("deploy", "--dry-run", "--cpu", "--weights", tmp_path / "paper")
    (folder,) = (tmp_path / "temp").glob("splitgcn-*")
    assert (status, "FLAVOUR=gpu" in said) == (0, True)
    assert "resources" not in yaml.safe_load((folder / "function.yaml").read_text())["spec"]


@pytest.mark.parametrize("options", [["--name", "My; name"], ["--port", "40000"], ["--weights", "nowhere"]])
def test_bad_options_deploy_nothing(run, machine, options):
    assert (run("deploy", *options)[0], changes(machine)) == (1, [])


def test_a_port_that_a_program_holds_deploys_nothing(run, machine):
    with socket.create_server(("127.0.0.1", 21710)):
        status, said = run("deploy", "--port", 21710)
    assert (status, "taken by another program" in said, changes(machine)) == (1, True, [])


def test_a_failed_build_stops_there(run, machine):
    machine["failing"] = ["docker build"]
    status, said = run("deploy")
    assert (status, "`docker build` failed" in said, changes(machine)) == (1, True, ["docker build"])


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        (lambda m: m["tools"].remove("docker"), 1, "Docker is not installed"),
        (lambda m: m["failing"].append("docker info"), 1, "docker group"),
        (lambda m: m["tools"].remove("nuctl"), 1, "Download nuctl 1.16.3"),
        (lambda m: m.update(nuctl="1.13.0"), 1, "nuctl is 1.13.0, but Nuclio's dashboard is 1.16.3"),
        (lambda m: m["containers"].pop("nuclio"), 1, "docker-compose.serverless.yml"),
        (lambda m: m["containers"].pop(FUNCTION), 1, "not deployed"),
        (lambda m: m["containers"][FUNCTION].update(network="bridge"), 1, "network bridge, but CVAT is on team_cvat"),
        (lambda m: m["containers"][FUNCTION].update(port=""), 1, "no fixed port"),
        (lambda m: m["containers"].update(web={"network": "x", "port": DEFAULT_PORT}), 1, "by the container web"),
        (lambda m: m.update(runtimes=["runc"]), 1, "no NVIDIA runtime"),
        (lambda m: m.update(cvat="2.59.1"), 0, "Upgrade to CVAT 2.60"),
        (lambda m: m["containers"][FUNCTION].update(status="restarting"), 1, "not ready: it is restarting"),
        (lambda m: m["containers"][FUNCTION].update(health={"Status": "unhealthy"}), 1, f"docker logs {FUNCTION}"),
        (lambda m: m.update(answer="Bad Gateway"), 1, "test request from CVAT's container failed"),
    ],
)
def test_the_doctor_names_the_cause_and_the_remedy(run, machine, change, status, words):
    machine["containers"][FUNCTION] = {"network": "team_cvat", "port": DEFAULT_PORT, "env": ["SPLITGCN_DEVICE=cuda"]}
    change(machine)
    found, said = run("doctor")
    assert (found, said.count("Remedy:")) == (status, 1)
    assert words in said
