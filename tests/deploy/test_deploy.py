"""`deploy` and `doctor`, on a machine whose docker and nuctl are stand-ins."""

import socket

import pytest
import yaml
from safetensors.numpy import load_file

from splitgcn.config import FILE, Config
from splitgcn.deploy import plugin
from splitgcn.deploy.staging import DEFAULT_PORT
from splitgcn.function.request import Request
from splitgcn.methods import BUNDLED, METHODS
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.runtime.torch_weights import save_network
from splitgcn.runtime.weights import Weights, read_weights, write_weights

FUNCTION, GATE = "nuclio-nuclio-splitgcn", "splitgcn-gate"


@pytest.fixture
def run(on_machine):
    return on_machine


def changes(machine):
    commands = (" ".join(call[:2]) for call in machine["calls"])
    return [command for command in commands if command in ("docker build", "nuctl create", "nuctl deploy")]


def test_deploying_twice_is_safe(run, machine, tmp_path):
    for _ in range(2):
        status, said = run("deploy")
        assert (status, "answered a test request from CVAT's container, on cuda" in said) == (0, True)
        assert machine["containers"][FUNCTION]["port"] == DEFAULT_PORT
    both = ["nuctl deploy"] * 2
    assert changes(machine) == ["docker build", "nuctl create", *both, "docker build", *both]
    assert machine["config"]["spec"]["resources"] == {"limits": {"nvidia.com/gpu": 1}}
    assert {"Dockerfile", f"model/weights/{FILE}", "function/handler.py"} <= set(machine["built"])
    assert Request.parse(machine["probe"]["json"]).prompt.box.tolist() == [[30, 20], [131, 101]]
    assert not list((tmp_path / "temp").iterdir())
    assert run("doctor")[0] == 0


def test_the_tracker_comes_and_goes_with_the_default_function(run, machine):
    before = set(machine["containers"]), set(machine["networks"])
    assert run("deploy", "--no-plugin", "--port", DEFAULT_PORT + 1)[0] == 0
    tracker = machine["tracker"]
    assert tracker["metadata"]["annotations"]["supported_shape_types"] == "rectangle"
    assert tracker["spec"]["build"] == machine["config"]["spec"]["build"]
    assert machine["containers"]["splitgcn-tracker-gate"]["port"] == str(DEFAULT_PORT + 2)
    machine["containers"]["nuclio-nuclio-splitgcn-tracker"]["networks"] = []
    status, said = run("doctor")
    assert (status, "you used: splitgcn deploy\n" in said) == (1, True)
    assert run("undeploy")[0] == 0
    assert (set(machine["containers"]), set(machine["networks"])) == before
    assert run("deploy", "--no-tracker")[0] == run("deploy", "--name", "hearts")[0] == 0
    assert not [name for name in machine["containers"] if "tracker" in name]


def test_a_second_function_gets_its_own_name_port_and_settings(run, machine):
    machine["runtimes"] = ["runc"]
    assert run("deploy")[0] == run("deploy", "--name", "hearts", "--output", "mask")[0] == 0
    config = machine["config"]
    assert config["metadata"]["annotations"]["name"] == "Split-GCN (hearts)"
    assert "resources" not in config["spec"]
    assert [entry["value"] for entry in config["spec"]["env"]] == ["cpu", "mask"]
    assert machine["containers"]["nuclio-nuclio-hearts"]["port"] > machine["containers"][FUNCTION]["port"]


def test_no_port_is_published_behind_the_dashboard(run, machine):
    assert run("deploy")[0] == 0
    machine["containers"]["cvat_server"]["env"] = ["CVAT_NUCLIO_INVOKE_METHOD=dashboard"]
    assert run("deploy")[0] == 0
    attributes = machine["config"]["spec"]["triggers"]["http"]["attributes"]
    assert attributes["disablePortPublishing"] and "port" not in attributes
    assert machine["probe"]["url"] == "http://nuclio:8070/api/function_invocations"
    assert (GATE in machine["containers"], machine["containers"][FUNCTION]["networks"]) == (False, ["team_cvat"])
    assert machine["records"]["splitgcn"] == {
        "status": {"state": "ready", "internalInvocationUrls": [f"{FUNCTION}:8080"]}
    }


@pytest.mark.parametrize(
    ("system", "addresses", "callers"),
    [("Debian", ["127.0.0.1", "172.30.0.1"], "172.30.0.1"), ("Docker Desktop", ["127.0.0.1"], "all")],
)
def test_only_the_gate_is_published_and_only_to_this_machine(run, machine, system, addresses, callers):
    machine["system"] = system
    assert run("deploy")[0] == 0
    gate, (network,) = machine["containers"][GATE], machine["containers"][FUNCTION]["networks"]
    assert machine["networks"][network] is True and network in gate["networks"]
    assert (gate["addresses"], gate["port"], gate["status"]) == (addresses, str(DEFAULT_PORT), "running")
    (server,) = gate["files"].values()
    assert f"allow {callers};\n    deny all;" in server and f"http://{FUNCTION}:8080;" in server


def test_undeploying_removes_one_function_and_all_that_it_had(run, machine):
    assert run("deploy")[0] == 0
    before = set(machine["containers"]), set(machine["networks"])
    assert run("deploy", "--name", "hearts")[0] == run("undeploy", "--name", "hearts")[0] == 0
    assert (set(machine["containers"]), set(machine["networks"])) == before
    assert run("undeploy", "--name", "hearts") == (1, "splitgcn: there is no function hearts\n")


def test_settings_reach_the_function(run, machine):
    assert run("deploy", "--env", "SPLITGCN_CVAT_VERSION=2.59", "--env", "SPLITGCN_DEVICE=cuda:1")[0] == 0
    assert {"SPLITGCN_CVAT_VERSION=2.59", "SPLITGCN_DEVICE=cuda:1"} < set(machine["containers"][FUNCTION]["env"])


def test_a_gpu_function_that_runs_on_the_cpu_is_no_success(run, machine):
    machine["answer"] |= {"device": "cpu", "fallback": "the driver is too old"}
    for status, said in (run("deploy"), run("doctor")):
        assert (status, "the CPU answers: the driver is too old" in said) == (1, True)


def test_a_remedy_deploys_the_functions_own_method(run, machine):
    assert "Run: splitgcn deploy --method delse\n" in run("doctor", "--name", "delse")[1]
    assert run("deploy", "--method", "delse", "--name", "hearts")[0] == 0
    del machine["containers"]["hearts-gate"]
    assert "splitgcn deploy --method delse --name hearts\n" in run("doctor", "--name", "hearts")[1]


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


@pytest.mark.parametrize(
    "options",
    [
        ["--name", "My; name"],
        ["--name", "splitgcn-tracker"],
        ["--port", "40000"],
        ["--weights", "nowhere"],
        ["--env", "A"],
        ["--env", "A='; b"],
        ["--env", "SPLITGCN_OUTPUT=boxes"],
    ],
)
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
        (lambda m: m["containers"][FUNCTION].update(networks=[]), 1, "not on the network splitgcn-internal"),
        (lambda m: m["containers"][FUNCTION].update(networks=["team_cvat"]), 0, "has no gate"),
        (lambda m: m["containers"][GATE].update(status="exited"), 1, f"docker start {GATE}"),
        (lambda m: m.update(answer={"failure": "403", "proxied": True}), 1, "no_proxy"),
        (lambda m: m["containers"][FUNCTION].update(port=""), 1, "no fixed port"),
        (lambda m: m["containers"].update(web={"networks": ["x"], "port": DEFAULT_PORT}), 1, "by the container web"),
        (lambda m: m.update(runtimes=["runc"]), 1, "no NVIDIA runtime"),
        (lambda m: m.update(cvat="2.59.1"), 0, "Upgrade to CVAT 2.60"),
        (lambda m: m["containers"][FUNCTION].update(status="restarting"), 1, "not ready: it is restarting"),
        (lambda m: m["containers"][FUNCTION].update(health={"Status": "unhealthy"}), 1, f"docker logs {FUNCTION}"),
        (lambda m: m.update(answer="Bad Gateway"), 1, "test request from CVAT's container failed"),
    ],
)
def test_the_doctor_names_the_cause_and_the_remedy(run, machine, change, status, words):
    machine["networks"]["splitgcn-internal"] = True
    machine["containers"]["cvat_ui"]["files"] = plugin.ui_files()
    machine["containers"] |= {
        FUNCTION: {"networks": ["splitgcn-internal"], "port": DEFAULT_PORT, "env": ["SPLITGCN_DEVICE=cuda"]},
        GATE: {"networks": ["bridge", "splitgcn-internal"], "port": DEFAULT_PORT, "addresses": ["127.0.0.1"]},
    }
    change(machine)
    found, said = run("doctor")
    assert (found, said.count("Remedy:")) == (status, 1)
    assert words in said
