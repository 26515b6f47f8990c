"""Stands in for docker, nuctl and nvidia-smi, as Docker 20.10 and Nuclio 1.14 behave.

The machine that they describe is the JSON file in FAKE_MACHINE.
"""

import base64
import json
import os
import sys
from pathlib import Path

file = Path(os.environ["FAKE_MACHINE"])
machine, words = json.loads(file.read_text()), [Path(sys.argv[0]).name, *sys.argv[1:]]
machine["calls"].append(words)
containers, networks, status = machine["containers"], machine["networks"], 0


def option(name):
    return words[words.index(name) + 1]


def repeated(name):
    return [word.removeprefix(f"{name}=") for word in words if word.startswith(f"{name}=")]


def details(name, container):
    """On an internal network a container asks for its port, and Docker does not publish it."""
    state, port = container.get("status", "running"), str(container.get("port", ""))
    bindings = [{"HostIp": address, "HostPort": port} for address in container.get("addresses", ["0.0.0.0"])]
    is_published = port and state == "running" and not all(map(networks.get, container["networks"]))
    return {
        "Name": f"/{name}",
        "State": {"Status": state, "Health": container.get("health")},
        "Config": {key.title(): container.get(key) for key in ("env", "labels")}
        | {"Image": container.get("image", "")},
        "NetworkSettings": {
            "Networks": {network: {} for network in container["networks"]},
            "Ports": {"8080/tcp": bindings if is_published else None},
        },
        "HostConfig": {"PortBindings": {"8080/tcp": bindings}},
    }


match words:
    case _ if " ".join(words[:2]) in machine["failing"]:
        print("permission denied", file=sys.stderr)
        status = 1
    case ["docker", "info", "--format", "{{.OperatingSystem}}"]:
        print(machine["system"])
    case ["docker", "info", *_]:
        print(json.dumps(dict.fromkeys(machine["runtimes"], {})))  # noqa: RUF024
    case ["docker", "ps", *_]:
        print("\n".join(containers))
    case ["docker", "inspect", *names]:
        print(json.dumps([details(name, containers[name]) for name in names]))
    case ["docker", "network", "ls", *_]:
        print("\n".join(networks))
    case ["docker", "network", "create", *_, name]:
        status, networks[name] = name in networks, "--internal" in words
    case ["docker", "network", "connect", network, name]:
        containers[name]["networks"].append(network)
    case ["docker", "network", "rm", name]:
        status = any(name in container["networks"] for container in containers.values())
        del networks[name]
    case ["docker", "create", "--name", name, *_, image]:
        status, published = name in containers, [text.split(":") for text in repeated("--publish")]
        containers[name] = {
            **{"status": "created", "image": image, "files": {}, "networks": repeated("--network") or ["bridge"]},
            **{"port": published[0][1] if published else "", "addresses": [address for address, *_ in published]},
            "labels": dict(label.split("=", 1) for label in repeated("--label")),
        }
    case ["docker", "cp", source, target]:
        name, path = target.split(":")
        containers[name]["files"][path] = Path(source).read_text()
    case ["docker", "start", name]:
        containers[name]["status"] = "running"
    case ["docker", "rm", "--force", name]:
        del containers[name]
    case ["docker", "exec", "cvat_server", "getent", *_]:
        print("172.30.0.1      STREAM host.docker.internal")
    case ["docker", "exec", "cvat_server", "python3", *_]:
        print(machine["cvat"])
    case ["docker", "exec", "--interactive", "cvat_server", "python3", *_]:
        machine["probe"] = json.load(sys.stdin)
        print(json.dumps(machine["answer"]))
    case ["docker", "exec", "nuclio-local-storage-reader", "cat", path]:
        print(base64.b64encode(json.dumps(machine["records"][Path(path).stem]).encode()).decode())
    case ["docker", "exec", "--interactive", "nuclio-local-storage-reader", *_, path]:
        machine["records"][Path(path).stem] = json.loads(base64.b64decode(sys.stdin.read()))
    case ["docker", "exec", name, "cat", path]:
        text = containers.get(name, {}).get("files", {}).get(path)
        status = text is None
        print(text or "", end="")
    case ["docker", "build", *_, folder]:
        machine["built"] = [str(path.relative_to(folder)) for path in Path(folder).rglob("*")]
    case ["nuctl", "version"]:
        print(f'Client version:\n"Label: {machine["nuctl"]}, Git commit: 1a2b, OS: linux, Go version: go1.25.0"')
    case ["nuctl", "get", "project", name, *_]:
        status = name not in machine["projects"]
    case ["nuctl", "create", "project", name, *_]:
        status = name in machine["projects"]
        machine["projects"].append(name)
    case ["nuctl", "get", "function", name, *_]:
        status = name not in machine["records"]
    case ["nuctl", "delete", "function", name, *_]:
        del machine["records"][name], containers[f"nuclio-{option('--namespace')}-{name}"]
    case ["nuctl", "deploy", *_]:
        import yaml

        config = yaml.safe_load(Path(option("--file")).read_text())
        machine["tracker" if config["metadata"]["annotations"]["type"] == "tracker" else "config"] = config
        name, network = config["metadata"]["name"], json.loads(option("--platform-config"))["attributes"]["network"]
        status = network not in networks
        machine["records"][name] = {"status": {"state": "ready", "internalInvocationUrls": ["172.18.0.9:8080"]}}
        containers[f"nuclio-{option('--namespace')}-{name}"] = {
            "networks": [network],
            "labels": config["metadata"].get("labels"),
            "env": [f"{entry['name']}={entry['value']}" for entry in config["spec"]["env"]],
            "port": config["spec"]["triggers"]["http"]["attributes"].get("port", ""),
        }
    case ["nvidia-smi", *_]:
        print("GPU 0")
    case _:
        sys.exit(f"unexpected: {words}")

file.write_text(json.dumps(machine))
sys.exit(status)
