import http.client
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from drawings import SPLIT_BOX, request, split_scene

from splitgcn.function.request import MAX_BODY_BYTES

SERVE = [Path(sys.executable).with_name("splitgcn"), "serve", "--port"]
GOOD = request(split_scene()[0], SPLIT_BOX)


@pytest.fixture(scope="module")
def port():
    with subprocess.Popen([*SERVE, "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            line = server.stdout.readline()
            assert line.startswith("Listening on http://127.0.0.1:")
            yield int(line.rpartition(":")[2])
        finally:
            server.terminate()


def post(port, body, **options):
    return requests.post(f"http://127.0.0.1:{port}", json=body, timeout=60, **options)


def test_it_is_the_same_handler(port, function):
    assert post(port, GOOD).json() == function.call(GOOD)[1]
    assert "bounds" in post(port, GOOD, headers={"user-agent": "CVAT/2.40.0"}).json()
    assert post(port, GOOD | {"obj_bbox": [1]}).status_code == 400


def test_clients_side_by_side_get_their_own_answers(port, function):
    bodies = [request(split_scene(seed)[0], SPLIT_BOX, [(60 + seed, 80)]) for seed in range(4)]
    with ThreadPoolExecutor(8) as clients:
        answers = list(clients.map(lambda body: post(port, body).json(), bodies * 2))
    assert answers == [function.call(body)[1] for body in bodies] * 2


@pytest.mark.parametrize(("length", "status"), [(MAX_BODY_BYTES + 1, 413), ("-1", 400), ("many", 400)])
def test_a_bad_length_is_refused_without_waiting_for_the_body(port, length, status):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("POST", "/", headers={"Content-Length": str(length)})
    assert connection.getresponse().status == status
    assert post(port, GOOD).ok


def test_a_taken_port_is_a_plain_error(port):
    result = subprocess.run([*SERVE, str(port)], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "cannot listen" in result.stderr
