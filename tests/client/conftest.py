"""A stand-in for CVAT, from what CVAT 2.73 answered for a project of `drawings.team_pictures`.

Task 9 has outlines, and `recorded/annotations.xml` is its export. Task 10 has rectangles, in job 10.
"""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from drawings import team_pictures

PASSWORD = "pa55 wörd"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.body()["password"] != PASSWORD:
            return self.send({"non_field_errors": ["Unable to log in with provided credentials."]}, 400)
        self.send({"key": "k"}, cookies=["sessionid=s", "csrftoken=c"])

    def do_GET(self):
        url = urlsplit(self.path)
        if self.headers["Authorization"] != "Bearer token" and "sessionid=s" not in self.headers.get("Cookie", ""):
            return self.send({"detail": "Invalid token."}, 401)
        if url.path.endswith("/data/"):
            assert parse_qs(url.query)["quality"] == ["original"]
            self.server.fetched.append(number := int(parse_qs(url.query)["number"][0]))
            return self.send(self.server.frames[number])
        if url.path == "/api/jobs":
            return self.send({"next": None, "results": self.server.jobs if "task_id=10" in url.query else []})
        if url.path == "/api/labels":
            return self.send({"next": None, "results": self.server.labels})
        self.send(self.server.api.get(url.path, {"detail": "Not found."}), 200 if url.path in self.server.api else 404)

    def do_PATCH(self):
        url, added = urlsplit(self.path), self.body()
        if not self.server.writes_left:
            return self.send({"detail": "You do not have permission to perform this action."}, 403)
        self.server.writes_left -= 1
        shapes, given = self.server.api[url.path]["shapes"], {shape.get("id"): shape for shape in added["shapes"]}
        if url.query == "action=create":
            shapes += [{"id": next(self.server.ids), "rotation": 0.0} | shape for shape in added["shapes"]]
        elif url.query == "action=update":
            shapes[:] = [given.get(shape["id"], shape) for shape in shapes]
        else:
            shapes[:] = [shape for shape in shapes if shape["id"] not in given]
        self.send(added)

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def send(self, value, status=200, cookies=()):
        self.send_response(status)
        self.send_header("Content-Type", "image/png" if isinstance(value, bytes) else "application/vnd.cvat+json")
        for cookie in cookies:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()
        self.wfile.write(value if isinstance(value, bytes) else json.dumps(value).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def cvat(monkeypatch, tmp_path):
    monkeypatch.setenv("PASS", PASSWORD)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.delenv("CVAT_ACCESS_TOKEN", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.api = json.loads((Path(__file__).parent / "recorded" / "api.json").read_bytes())
        server.frames, server.fetched, server.writes_left = list(team_pictures().values()), [], 99
        server.url, server.shapes = (
            f"http://127.0.0.1:{server.server_port}",
            server.api["/api/tasks/10/annotations/"]["shapes"],
        )
        server.api["/api/jobs/10/annotations/"] = server.api["/api/tasks/10/annotations/"]
        server.jobs, server.ids = [{"id": 10, "type": "annotation"}], itertools.count(1000)
        server.labels = [{"id": 11, "name": "thing", "type": "any"}, {"id": 12, "name": "other", "type": "any"}]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
