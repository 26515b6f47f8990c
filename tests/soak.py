"""A soak run: eight clients send mixed good and bad requests to a server that this script starts.

    python tests/soak.py [REQUESTS]

It fails on a 5xx, on an answer that differs from the same request made alone, and on memory that keeps growing.
"""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import requests
from drawings import RING_BOX, SPLIT_BOX, encoded, request, ring_scene, split_scene

CLIENTS, OBJECTS = 8, 16  # together, more crops than the caches hold


def bodies(client):
    """One annotator's requests, object by object: a box, clicks on it, and faults."""
    rng = np.random.default_rng(client)
    for index in range(OBJECTS):
        image, box = (split_scene(client * 99 + index)[0], SPLIT_BOX) if index % 3 else (ring_scene()[0], RING_BOX)
        scale = rng.choice([0.4, 0.7, 1, 3])
        file = encoded(cv2.resize(image, None, fx=scale, fy=scale), ["PNG", "JPEG", "WEBP", "TIFF"][index % 4])
        box = (box + rng.normal(0, 3, 4)) * scale
        points, sides = rng.uniform(box[:2] - 5, box[2:] + 5, (5, 2)), rng.random(5) < 0.5
        good = [request(file, box, points[:n][sides[:n]], points[:n][~sides[:n]]) for n in range(6)]
        faults = [{"obj_bbox": [1]}, {"image": good[0]["image"][8:]}, {"pos_points": [[1, "a"]]}, {"image": None}]
        faults += [{"neg_points": [[1, 1]] * 300}, {"obj_bbox": [[float("nan"), 0], [9, 9]]}]
        bad = [json.dumps(good[0] | faults[(index + n) % 6]) for n in range(2)] + [json.dumps(good[0])[:-9]]
        yield [json.dumps(body) for body in good] + bad


@contextmanager
def server():
    command = [sys.executable, "-m", "splitgcn.deploy", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], Path(f"/proc/{process.pid}/status")
        finally:
            process.terminate()


def post(url, body):
    reply = requests.post(url, body, timeout=120)
    return reply.status_code, reply.text


def main(total):
    work = [list(bodies(client)) for client in range(CLIENTS)]
    with server() as (url, _):
        alone = {body: post(url, body) for objects in work for group in objects for body in group}

    def annotate(client):
        rng, results = np.random.default_rng(client), []
        while len(results) < total // CLIENTS:
            group = work[client][rng.integers(OBJECTS)]
            for index in rng.integers(len(group), size=min(25, total // CLIENTS - len(results))):
                answer = post(url, group[index])
                results.append((answer[0], answer == alone[group[index]]))
                if client == 0:
                    memory.append(int(re.search(r"VmRSS:\s*(\d+)", status.read_text())[1]) * 1024 // 10**6)
        return results

    memory, started = [], time.monotonic()
    with server() as (url, status), ThreadPoolExecutor(CLIENTS) as clients:
        results = [result for batch in clients.map(annotate, range(CLIENTS)) for result in batch]
    statuses, differing = Counter(code for code, _ in results), sum(not same for _, same in results)
    fifths = [int(part.max()) for part in np.array_split(memory, 5)]
    print(f"{len(results)} requests in {time.monotonic() - started:.0f} s. Statuses: {dict(sorted(statuses.items()))}")
    print(f"Answers that differ: {differing}. Most resident MB in each fifth of the run: {fifths}")
    return max(statuses) >= 500 or differing > 0 or fifths[-1] > 1.05 * fifths[2]


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10_000))
