"""Getting the plugin into CVAT's page, and out again."""

from pathlib import Path

import pytest
import yaml

from splitgcn.deploy import plugin

ROUTER = f"traefik.http.routers.{plugin.NAME}"


def test_deploy_installs_it_ahead_of_the_uis_own_route_and_one_command_removes_it(on_machine, machine):
    theirs = dict(machine["containers"])
    status, said = on_machine("deploy")
    assert (status, "Installed the plugin" in said, "Note:" in said) == (0, True, False)
    proxy = machine["containers"][plugin.NAME]
    assert (proxy["image"], proxy["networks"], proxy["port"]) == ("cvat/ui:v2.73.0", ["team_cvat"], "")
    route = {key: proxy["labels"][f"{ROUTER}.{key}"] for key in ("rule", "priority", "tls.certresolver")}
    assert route == {"rule": "Host(`cvat.test`)", "priority": "18", "tls.certresolver": "lets-encrypt"}
    assert proxy["files"].items() >= plugin.ui_files().items()
    assert machine["containers"].items() >= theirs.items()

    assert on_machine("plugin", "remove")[0] == 0 and plugin.NAME not in machine["containers"]
    status, said = on_machine("doctor")
    assert (status, "not installed" in said, "splitgcn plugin install" in said) == (0, True, True)


def test_it_can_be_left_out(on_machine, machine):
    status, said = on_machine("deploy", "--no-plugin")
    assert (status, "the plugin" in said.lower(), plugin.NAME in machine["containers"]) == (0, False, False)


def test_without_traefik_the_function_is_deployed_and_the_way_by_hand_is_named(on_machine, machine):
    machine["containers"]["cvat_ui"]["labels"] = {}
    for command, wanted in ((["deploy"], 0), (["plugin", "install"], 1)):
        status, said = on_machine(*command)
        assert (status, "splitgcn plugin export" in said, "Installed" in said) == (wanted, True, False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda proxy: proxy["labels"].update({f"{ROUTER}.rule": "Host(`old.test`)"}), "another address"),
        (lambda proxy: proxy["files"].update({plugin.SCRIPT_PATH: "older"}), "another release"),
        (lambda proxy: proxy.update(status="exited"), "not installed"),
    ],
)
def test_the_doctor_notices_a_stale_one_and_its_remedy_works(on_machine, machine, change, words):
    assert on_machine("plugin", "install")[0] == 0
    change(machine["containers"][plugin.NAME])
    assert words in on_machine("doctor")[1]
    assert on_machine("plugin", "install")[0] == 0
    assert "plugin" not in on_machine("doctor")[1]


def test_the_exported_files_are_those_that_the_helm_values_mount(on_machine, tmp_path):
    assert on_machine("plugin", "export", tmp_path / "my files")[0] == 0
    values = yaml.safe_load((Path(__file__).parents[2] / "deploy" / "kubernetes" / "cvat-values.yaml").read_text())
    mounts = values["cvat"]["frontend"]["additionalVolumeMounts"]
    assert {m["mountPath"]: (tmp_path / "my files" / m["subPath"]).read_text() for m in mounts} == plugin.ui_files()
    assert (tmp_path / "my files" / plugin.SCRIPT).read_text().startswith("// ==UserScript==")
