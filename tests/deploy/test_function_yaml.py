"""Nuclio ignores keys that it does not know, and CVAT has traps of its own, so the files are checked here."""

import re
import tomllib
from pathlib import Path

import pytest
import yaml

from splitgcn.deploy.staging import Function
from splitgcn.function.request import MAX_BODY_BYTES

ROOT = Path(__file__).parents[2]
CONFIG = yaml.safe_load((ROOT / "function.yaml").read_text())
KNOWN = {  # keys that Nuclio 1.14 and CVAT 2.73 read, under each path that we use
    "": "metadata spec",
    "metadata": "name namespace labels annotations",
    "metadata.annotations": "name type version spec min_pos_points min_neg_points startswith_box help_message"
    " startswith_box_optional",
    "spec": "description runtime handler eventTimeout readinessTimeoutSeconds build env resources triggers platform"
    " replicas minReplicas maxReplicas targetCPU volumes securityContext",
    "metadata.labels": "splitgcn-method",
    "spec.securityContext": "runAsUser runAsGroup",
    "spec.build": "image baseImage directives commands noBaseImagesPull noCache offline",
    "spec.env": "name value",
    "spec.resources": "limits requests",
    "spec.resources.limits": "cpu memory nvidia.com/gpu",
    "spec.triggers": "http",
    "spec.triggers.http": "kind numWorkers workerAvailabilityTimeoutMilliseconds attributes",
    "spec.triggers.http.attributes": "port maxRequestBodySize disablePortPublishing readBufferSize",
    "spec.platform": "attributes",
    "spec.platform.attributes": "network restartPolicy mountMode",
    "spec.platform.attributes.restartPolicy": "name maximumRetryCount",
}


def unknown_keys(value, path=""):
    if isinstance(value, list):
        return [key for item in value for key in unknown_keys(item, path)]
    if not isinstance(value, dict):
        return []
    below = [found for key in value for found in unknown_keys(value[key], f"{path}.{key}".lstrip("."))]
    return [key for key in value if key not in KNOWN.get(path, "").split()] + below


@pytest.mark.parametrize(
    "function", [Function(), Function("other", gpu=False, output="mask", port=None), Function(method="delse")]
)
def test_every_key_is_known(function):
    assert unknown_keys(function.config()) == []
    assert unknown_keys({"spec": {"env": [{"nmae": 1}]}}) == ["nmae"]


def test_the_default_deployment_is_the_top_level_file():
    assert Function().config() == CONFIG


def test_one_box_key_is_set_and_it_follows_the_weights():
    def keys(**choices):
        return [key for key in Function(**choices).config()["metadata"]["annotations"] if key.startswith("startswith")]

    assert (keys(), keys(needs_box=True)) == (["startswith_box_optional"], ["startswith_box"])
    assert keys(method="delse", needs_box=True) == []


def test_cvats_traps():
    annotations, spec = CONFIG["metadata"]["annotations"], CONFIG["spec"]
    assert all(isinstance(value, str) for value in annotations.values())
    assert [annotations[key] for key in ("type", "version", "min_pos_points")] == ["interactor", "2", "0"]
    assert "Convert masks to polygons" in annotations["help_message"]
    assert spec["description"]
    assert spec["triggers"]["http"]["attributes"]["port"] < 32768
    assert spec["triggers"]["http"]["attributes"]["maxRequestBodySize"] > MAX_BODY_BYTES > 128e6 * 4 / 3


def test_the_gate_takes_what_the_function_takes():
    megabytes = re.search(r"client_max_body_size (\d+)m", (ROOT / "deploy" / "nginx" / "gate.conf").read_text())[1]
    assert int(megabytes) * 2**20 == CONFIG["spec"]["triggers"]["http"]["attributes"]["maxRequestBodySize"]


def test_the_runtime_is_the_images_python():
    versions = re.findall(r"python:?(3\.\d+)", (ROOT / "Dockerfile").read_text())
    assert {f"python:{version}" for version in versions} == {CONFIG["spec"]["runtime"]}


def test_the_handler_and_init_context_are_in_the_named_module():
    module, name = CONFIG["spec"]["handler"].split(":")
    defined = re.findall(r"^def (\w+)", (ROOT / "function" / f"{module}.py").read_text(), re.MULTILINE)
    assert {name, "init_context"} <= set(defined)


def test_the_image_pins_all_that_the_function_imports():
    lines = [line for line in (ROOT / "deploy" / "requirements.txt").read_text().splitlines() if line[0] != "#"]
    pinned = dict(line.split("==") for line in lines)
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {name.split(">=")[0] for name in needed} - set(pinned) == {"nuclio-sdk", "requests"}
    assert not [name for name in pinned if re.match("nvidia|cuda|triton|torch", name)]
