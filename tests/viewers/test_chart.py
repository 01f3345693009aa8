import json
import re
import subprocess
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from conftest import CHECKOUT
from page import Page, start_browser

DMESG = """[    0.000000] Linux version 6.12.0
[    0.100000] calling  slow_init+0x0/0x9 @ 1
[    2.100000] initcall slow_init+0x0/0x9 returned 0 after 2000000 usecs
[    2.200000] Run /init as init process
[   60.000000] calling  late_init+0x0/0x9 [late] @ 300
[   69.000000] initcall late_init+0x0/0x9 [late] returned 0 after 9000000 usecs
"""


@pytest.fixture(scope="module")
def browser():
    with start_browser() as driver:
        yield driver


@pytest.fixture
def chart(browser, boottrace, tmp_path):
    def open_chart(trace):
        if isinstance(trace, str):
            (tmp_path / "input").write_text(trace)
        boottrace("chart", "-o", tmp_path / "chart.html", trace if isinstance(trace, Path) else tmp_path / "input")
        browser.set_window_size(1400, 1000)
        return Page(browser, f"file://{tmp_path}/chart.html")
    yield open_chart
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def trace(info, events):
    return "\n".join(["boottrace-events 1", f"info {info}", *events, "end\n"])


def test_it_opens_on_the_answer_and_zooms_and_pans(browser, chart, boottrace, debian):
    page, ms = chart(debian), json.loads(boottrace("--json", debian))["boot"]["ms"]
    half = f"showing {ms // 2000:.0f}."
    assert page["heading"].text.startswith(f"The boot took {ms // 1000:.0f}.") and page["heading"].text in browser.title
    assert "kernel, before boottrace" in page["findings"].text and "systemd-ssh-generator" in page["changes"].text
    assert all(meaning in page["legend"].text for meaning in ("running", "sleeping", "I/O", "unfinished"))
    whole, shown = page.picture(), page["range"].text
    page["zoom-in"].click()
    zoomed = page.picture()
    assert zoomed != whole and page["range"].text.startswith(half)
    ActionChains(browser).drag_and_drop_by_offset(page["canvas"], 200, 0).perform()
    assert page.picture() not in (zoomed, whole) and page["range"].text.startswith(half)
    page["reset"].click()
    assert (page.picture(), page["range"].text) == (whole, shown)


def test_each_finding_and_change_marks_its_bars_in_view_and_a_sum_says_that_it_is_one(chart, debian):
    page, sums = chart(debian), 0
    for finding in page.all("#summary button"):
        # These threads began before the module loaded, and so have no bars.
        if "cryptomgr_test" in finding.text:
            finding.click()
            assert "tests of its ciphers" in page["panel"].text
            continue
        page.run("layout.scroller.scrollTop = 1e6")
        finding.click()
        marked = page.run("return [...state.marked].map((bar) => bar.start >= state.start && bar.end <= state.end)")
        assert marked and all(marked) and page.place_of_selection() and finding.get_attribute("aria-pressed") == "true"
        sums += "the sum of several steps" in page["panel"].text
    assert 0 < sums < 5 and "You give up" in page["panel"].text


def test_a_search_counts_goes_both_ways_and_unfolds_its_match(chart, debian):
    page = chart(debian)
    page.run("state.view.groups.forEach((group) => (group.open = false)); layout.layOut()")
    page["search"].send_keys("SYSTEMD-LOGIND.service")
    count = int(page["matches"].text.removesuffix(" found"))
    page.press(Keys.ENTER, Keys.ENTER)
    assert count > 2 and page["matches"].text == f"2 of {count}"
    page["previous"].click()
    assert page["matches"].text == f"1 of {count}" and page.selected() == "systemd-logind.service"
    page.point_at_selection()
    assert page["tip"].text.startswith("systemd-logind.service\nunit")
    assert all(words in page["panel"].text for words in ("Waited for", "Woken by", "Started after", "gain would be"))
    page["previous"].click()
    assert page["matches"].text == f"{count} of {count}"
    page["search"].send_keys("nothing")
    assert page["matches"].text == "0 found"


def test_a_daemon_has_its_start_its_readiness_and_its_time_on_the_path_and_the_tip_keeps_up(chart, debian):
    page = chart(debian)
    page["search"].send_keys("/usr/lib/systemd/systemd-logind", Keys.ENTER)
    page.point_at_selection()
    tip = page["tip"].text
    assert re.search(r"started at [\d.]+ s, ready at [\d.]+ s; \d+ ms on the critical path", tip), tip
    page.run("layout.scroller.scrollTop = 0")
    assert page["tip"].text != tip


def test_the_keyboard_alone_selects_folds_and_reads(chart, debian):
    page = chart(debian)
    page.press("/", "x", Keys.BACKSPACE, Keys.ESCAPE)
    assert page.focus() == "scroller" and page["scroller"].value_of_css_property("outline-style") == "solid"
    plain = page.picture()
    page.press(Keys.DOWN)
    first = page.selected()
    assert page.picture() != plain and page["panel"].text.startswith(first)
    page.press(Keys.RIGHT)
    assert page.selected() != first
    page.press(Keys.LEFT)
    assert page.selected() == first
    lines = page.run("return layout.lines.length")
    page.press(Keys.DOWN, Keys.SPACE)
    assert page.run("return layout.lines.length") < lines and "Critical path is folded" in page["panel"].text
    page.press(Keys.SPACE, Keys.ESCAPE)
    assert (page.run("return layout.lines.length"), page.selected()) == (lines, None)


def test_the_table_finds_the_slowest_device_of_a_shutdown(chart):
    devices = [f'{10**9 + n * 10**6} shutdown 0 1 device driver=d device=n{n} ns={900_000 if n == 77 else n + 1000}'
               for n in range(300)]
    page = chart(trace("phase=shutdown now=90000000000 shutdown_start=900000000", devices))
    Select(page["kind"]).select_by_value("device")
    assert page["count"].text == "50 of 300" and page.all("#rows button")[0].text == "n77 (d)"
    page.all("#rows button")[0].click()
    assert page.selected() == "n77 (d)" and page.place_of_selection() and page.run("return state.end - state.start") < 5
    page.all("#columns button")[4].click()
    assert page.all("#rows button")[0].text == "n0 (d)" and page.all("th[aria-sort=ascending]")[0].text == "Time"
    page["filter"].send_keys("n29")
    assert page["count"].text == "11 of 11"


def test_the_address_keeps_the_view_and_the_selection_and_a_name_can_be_copied(browser, chart, awkward):
    page = chart(awkward)
    page.all("#views button")[1].click()
    page["search"].send_keys("onerror", Keys.ENTER)
    page["zoom-in"].click()
    seen = "return [state.view.name, state.start.toFixed(2), state.end.toFixed(2), state.selected.name]"
    before = page.run(seen)
    WebDriverWait(browser, 10).until(lambda _: page.run(
        "return location.hash.includes(`from=${state.start.toFixed(3)}`) && location.hash.includes('bar=')"))
    other = Page(browser, browser.current_url)
    assert other.run(seen) == before and before[0] == "boot" and other["matches"].text.startswith("1 of")
    other.all("#panel button")[1].click()
    other["filter"].send_keys(Keys.CONTROL, "v")
    assert other["filter"].get_attribute("value") == before[3]


def test_a_dmesg_opens_on_the_boot_and_not_on_what_came_later(chart):
    page = chart(DMESG)
    assert "slow_init" in page.all("#findings button")[0].text and "late_init" not in page["findings"].text
    page.all("#findings button")[0].click()
    assert page.selected() == "slow_init" and page.place_of_selection()
    assert "/init" not in page.run("return state.view.bars.filter((bar) => bar.start < 2000).map((bar) => bar.name)")


def test_the_axis_begins_at_power_on_and_has_the_load_and_the_path_by_unit(chart, debian):
    samples = "".join(f"{time * 10**8} boot 0 1 sample ns=50000000 doing=user\n" for time in range(30, 60))
    text = debian.read_text().replace("\ninfo ", "\ninfo before_kernel_ns=3000000000 ", 1)
    page = chart(text.replace("\nend\n", f"\n{samples}end\n"))
    assert page["range"].text.startswith("showing 9.8")
    assert page.run("return [...state.view.graphs, ...state.view.groups].slice(0, 4).map((own) => own.title)") == [
        "Load on 1 CPU", "Before the kernel", "Critical path by unit", "Critical path"]


def test_a_hang_opens_on_its_shutdown_and_names_stay_text(browser, chart, awkward):
    page = chart(awkward)
    assert "hang or a reset" in page["heading"].text and "disk0 (nvme) (unfinished)" in page["findings"].text
    page.all("#views button")[1].click()
    page.all("#findings button")[0].click()
    for part in ("findings", "panel", "rows"):
        assert '</script><img src=x onerror=document.title=1>"' in page[part].text
    assert browser.title.startswith("The boot took") and page.all("img") == []


def luminance(colour):
    digits = colour.strip("# ") if len(colour.strip("# ")) == 6 else "".join(2 * digit for digit in colour.strip("# "))
    parts = [((int(digits[at:at + 2], 16) / 255 + 0.055) / 1.055) ** 2.4 for at in (0, 2, 4)]
    return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2] + 0.05


@pytest.fixture(scope="module")
def axe():
    tools = subprocess.check_output([CHECKOUT / "scripts/page-tools"], text=True).strip()
    return Path(tools, "axe-core/axe.min.js").read_text()


def violations(browser, axe):
    found = browser.execute_async_script(f"{axe}; axe.run().then(arguments[0])")["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]


@pytest.mark.parametrize("theme, width", [("light", 1400), ("dark", 800)])
def test_it_is_legible_and_accessible(browser, chart, debian, axe, theme, width):
    page = chart(debian)
    if theme == "dark":
        page["theme"].click()
    page.resize(width)
    page.all("#rows button")[3].click()
    assert page.run("return document.documentElement.scrollWidth <= innerWidth") and violations(browser, axe) == []
    ink, *grounds = map(luminance, page.run("""
        const tones = [...document.querySelectorAll("#legend i[style]")].map((i) => i.style.background.slice(4, -1));
        return ["--ink", "--paper", ...tones].map((name) => getComputedStyle(layout.canvas).getPropertyValue(name))"""))
    assert (ink > grounds[0]) == (theme == "dark")
    assert all(max(ink, ground) / min(ink, ground) >= 4.5 for ground in grounds)
    # Every text is drawn within the canvas, the axis's last label too.
    assert page.run("""
        const [pen, outside] = [layout.canvas.getContext("2d"), []];
        pen.fillText = (text, x, y, most = Infinity) =>
            outside.push(x + Math.min(most, pen.measureText(text).width) > layout.canvas.clientWidth);
        draw(); return outside.length > 10 && !outside.includes(true)""")


def test_a_comparison_has_both_sides(browser, tmp_path, axe):
    data, file = CHECKOUT / "tools/boottrace/tests/data", tmp_path / "compare.html"
    sides = {}
    for side, name in (("base", "unchanged"), ("new", "slower")):
        texts = ["boottrace-events" + text for text in (data / f"{name}.traces").read_text().split("boottrace-events")]
        sides[side] = [tmp_path / f"{side}{index}" for index in range(5)]
        for path, text in zip(sides[side], texts[1:]):
            path.write_text(text)
    done = subprocess.run([CHECKOUT / "build/amd64/boottrace", "compare", "-o", file, "--base", *sides["base"],
                           "--new", *sides["new"]], capture_output=True)
    browser.get(f"file://{file}")
    first = browser.execute_script("""
        const cells = [...document.querySelector("tbody tr").cells];
        return [cells[0].textContent, ...cells.slice(4).map((cell) => cell.lastChild.offsetWidth)]""")
    assert done.returncode == 1 and first[0] == "REGRESSED" and first[1] < first[2]
    assert "in 5 boots against 5" in browser.title and violations(browser, axe) == []


def test_a_large_boot_says_what_is_merged_and_a_frame_draws_only_what_can_be_seen(chart, tmp_path):
    spans = [f'{n * 100_000} boot 0 {n % 4 + 1} probe driver="d" device="n{n}" ns={300_000 + n} result=0'
             for n in range(50_000)]
    page = chart(trace("now=5000400000", spans))
    assert "spans are merged" in page["merged"].text and (tmp_path / "chart.html").stat().st_size < 2_000_000
    drawn = page.run("""
        state.view.groups.forEach((group) => (group.open = true)); layout.layOut();
        let count = 0; layout.canvas.getContext("2d").fillRect = () => count++;
        draw(); return count""")
    assert 500 < drawn < 20_000
    page["search"].send_keys("n49999")
    assert page["matches"].text == "1 found"


def test_deep_nesting_makes_a_small_page(chart, tmp_path):
    spans = [f'{n * 1000} boot 0 1 probe driver="d" device="{"x" * 200}{n}" ns={(10_000 - 2 * n) * 1000} result=0'
             for n in range(5000)]
    assert "middle left out" in chart(trace("now=10000000", spans))["merged"].text
    assert (tmp_path / "chart.html").stat().st_size < 5_000_000
