import json
import re

from splitgcn.function.bench import report
from splitgcn.function.request import Frames, Request
from splitgcn.function.settings import Settings
from splitgcn.function.workloads import WORKLOADS, request_body


def test_the_report_has_three_figures_for_each_interface():
    text = "\n".join(report(Settings(), WORKLOADS[:1], repeats=1))
    assert re.search(rf"\| {WORKLOADS[0].name}( \| [\d,]+ / [\d,]+ / [\d,]+){{3}} \|", text)


def test_a_new_frame_and_a_new_object_miss_the_caches():
    workload, frames = WORKLOADS[0], Frames()
    file = workload.encode(workload.draw())
    first, second = (Request.parse(json.loads(request_body(file, n, workload.prompt(n, 0)))) for n in (0, 1))
    assert frames.get(first.image) is not frames.get(second.image)
    assert len({str(workload.prompt(shift, 0)[0]) for shift in range(16)}) == 16
