"""Stands in for docker, nuctl and nvidia-smi. The machine that they describe is the JSON file in FAKE_MACHINE."""

import json
import os
import sys
from pathlib import Path

file = Path(os.environ["FAKE_MACHINE"])
machine, words = json.loads(file.read_text()), [Path(sys.argv[0]).name, *sys.argv[1:]]
machine["calls"].append(words)
status = 0


def option(name):
    return words[words.index(name) + 1]


def details(name, container):
    return {
        "Name": f"/{name}",
        "State": {"Status": container.get("status", "running"), "Health": container.get("health")},
        "Config": {"Image": container.get("image", "image"), "Env": container.get("env")},
        "NetworkSettings": {"Networks": {container["network"]: {}}},
        "HostConfig": {"PortBindings": {"8080/tcp": [{"HostIp": "", "HostPort": str(container.get("port", ""))}]}},
    }


match words:
    case _ if " ".join(words[:2]) in machine["failing"]:
        print("permission denied", file=sys.stderr)
        status = 1
    case ["docker", "info", *_]:
        print(json.dumps(dict.fromkeys(machine["runtimes"], {})))  # noqa: RUF024
    case ["docker", "ps", *_]:
        print("\n".join(machine["containers"]))
    case ["docker", "inspect", *names]:
        print(json.dumps([details(name, machine["containers"][name]) for name in names]))
    case ["docker", "exec", "cvat_server", "python3", *_]:
        print(machine["cvat"])
    case ["docker", "exec", "--interactive", "cvat_server", "curl", *_]:
        machine["probe"] = json.load(sys.stdin)
        print(json.dumps(machine["answer"]))
    case ["docker", "build", *_, folder]:
        machine["built"] = [str(path.relative_to(folder)) for path in Path(folder).rglob("*")]
    case ["nuctl", "version"]:
        print(f'Client version:\n"Label: {machine["nuctl"]}, Git commit: 1a2b, OS: linux, Go version: go1.25.0"')
    case ["nuctl", "get", "project", name, *_]:
        status = name not in machine["projects"]
    case ["nuctl", "create", "project", name, *_]:
        status = name in machine["projects"]
        machine["projects"].append(name)
    case ["nuctl", "deploy", *_]:
        import yaml

        machine["config"] = config = yaml.safe_load(Path(option("--file")).read_text())
        machine["containers"][f"nuclio-{option('--namespace')}-{config['metadata']['name']}"] = {
            "network": json.loads(option("--platform-config"))["attributes"]["network"],
            "port": config["spec"]["triggers"]["http"]["attributes"].get("port", ""),
        }
    case ["nvidia-smi", *_]:
        print("GPU 0")
    case _:
        sys.exit(f"unexpected: {words}")

file.write_text(json.dumps(machine))
sys.exit(status)
