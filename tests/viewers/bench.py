"""`make bench BENCH=chart`: the page of a million events, in a real browser."""

import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from page import Page, start_browser

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))
analysis, support = map(importlib.import_module, ("analysis", "support"))

# Every group is unfolded. Reading a pixel makes the browser finish each frame.
REDRAW = """
    state.view.groups.forEach((group) => (group.open = true)); layout.layOut();
    const frames = Array.from({ length: 20 }, (_, index) => {
        layout.scroller.scrollTop = index % 2 * index * layout.scroller.scrollHeight / 20;
        const began = performance.now();
        draw(); layout.canvas.getContext("2d").getImageData(0, 0, 1, 1);
        return performance.now() - began;
    });
    return frames.sort((a, b) => a - b)[17]"""


def measure(browser, shape, directory):
    trace, file = directory / "trace", directory / "chart.html"
    analysis.write(trace, shape, 1_000_000)
    phase = ["--shutdown"] * (shape is analysis.shutdown)
    subprocess.run([support.CHECKOUT / "build/amd64/boottrace", "chart", *phase, "-o", file, trace], check=True)
    began = time.monotonic()
    page = Page(browser, f"file://{file}")
    assert page["heading"].text.startswith("The ")
    return file.stat().st_size / 1e6, time.monotonic() - began, page.run(REDRAW)


with start_browser() as browser, tempfile.TemporaryDirectory() as name:
    costs = {shape.__name__: measure(browser, shape, Path(name)) for shape in analysis.SHAPES}
rows = [support.Row(title, "; ".join(f"{shape}: {cost[index]:.2f}" for shape, cost in costs.items()),
                    max(cost[index] for cost in costs.values()), limit, unit)
        for index, (title, limit, unit) in enumerate(
            [("the page of a million events", 5, " MB"), ("opening it", 2, " s"), ("a redraw", 50, " ms")])]
print(*rows, sep="\n")
sys.exit(not all(row.met() for row in rows))
