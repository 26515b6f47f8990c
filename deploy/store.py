"""Nuclio's record of a function, which its dashboard reads to call it.

Nuclio records the address that the container had when it was deployed, and Docker hands out another after a restart.
No command changes the record, so this writes the container's name into its file.
"""

import base64
import json

from splitgcn.errors import InputError

from .host import Host, ask

STORE = "nuclio-local-storage-reader"  # the container through which Nuclio itself reads and writes its records


def address_by_name(host: Host, function: str) -> None:
    file = f"/etc/nuclio/store/functions/{host.namespace}/{function}.json"
    try:
        record = json.loads(base64.b64decode(ask("docker", "exec", STORE, "cat", file).stdout))
        record["status"]["internalInvocationUrls"] = [f"{host.container_name(function)}:8080"]
    except (ValueError, KeyError) as error:
        raise InputError(f"Nuclio's record {file} cannot be read") from error
    line = base64.b64encode(json.dumps(record).encode()).decode() + "\n"
    write = 'cat > /etc/nuclio/store/.new && mv /etc/nuclio/store/.new "$0"'  # at once, since the dashboard is reading
    if ask("docker", "exec", "--interactive", STORE, "sh", "-c", write, file, stdin=line).returncode:
        raise InputError(f"Nuclio's record {file} cannot be written")
