import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--window-size=1400,900",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def chart(browser, boottrace, tmp_path):
    def open_chart(trace):
        boottrace("chart", "-o", tmp_path / "chart.html", trace)
        browser.get(f"file://{tmp_path}/chart.html")
        return lambda name: browser.find_element(By.ID, name)
    yield open_chart
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def picture(browser):
    return browser.execute_async_script(
        "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0](canvas.toDataURL())))")


def test_it_opens_on_the_answer_and_zooms_and_pans(browser, chart, boottrace, debian):
    part, ms = chart(debian), json.loads(boottrace("--json", debian))["boot"]["ms"]
    half = f"showing {ms // 2000:.0f}."
    assert part("heading").text.startswith(f"The boot took {ms // 1000:.0f}.")
    assert "kernel, before boottrace" in part("findings").text
    assert all(meaning in part("legend").text for meaning in ("running", "sleeping", "I/O", "unfinished"))
    whole, shown = picture(browser), part("range").text
    part("zoom-in").click()
    zoomed = picture(browser)
    assert zoomed != whole and part("range").text.startswith(half)
    ActionChains(browser).drag_and_drop_by_offset(part("canvas"), 200, 0).perform()
    assert picture(browser) not in (zoomed, whole) and part("range").text.startswith(half)
    part("reset").click()
    assert (picture(browser), part("range").text) == (whole, shown)
    part("theme").click()
    assert picture(browser) != whole


def test_search_goes_to_a_span_and_hovering_describes_it(browser, chart, debian):
    part = chart(debian)
    whole = picture(browser)
    part("search").send_keys("TMPFILES")
    assert int(part("matches").text.split()[0]) >= 2 and picture(browser) != whole
    part("search").send_keys(Keys.ENTER)
    picture(browser)
    tips = set()
    half = part("canvas").size["height"] // 2
    for y in range(10 - half, half - 10, 17):
        ActionChains(browser, duration=0).move_to_element_with_offset(part("canvas"), 100, y).perform()
        tips.add(part("tip").text)
    assert any("tmpfiles" in tip and " ms, from " in tip for tip in tips), tips
    part("search").send_keys("nothing")
    assert part("matches").text == "0 found"


def test_a_hang_opens_on_its_shutdown_and_names_stay_text(browser, chart, awkward):
    part = chart(awkward)
    assert "hang or a reset" in part("heading").text and "disk0 (nvme) (unfinished)" in part("findings").text
    part("views").find_elements(By.TAG_NAME, "button")[1].click()
    assert '</script><img src=x onerror=document.title=1>"' in part("findings").text
    assert browser.title == "boottrace" and browser.find_elements(By.TAG_NAME, "img") == []


def test_with_50000_spans_a_frame_draws_only_what_can_be_seen(browser, chart, tmp_path):
    spans = [f'{n * 100_000} boot 0 {n % 4 + 1} probe driver="d" device="n{n}" ns=350000 result=0'
             for n in range(50_000)]
    (tmp_path / "large").write_text("\n".join(["boottrace-events 1", "info now=5000400000", *spans, "end\n"]))
    part = chart(tmp_path / "large")
    drawn = browser.execute_script("""
        view.groups.forEach((group) => (group.open = true)); layOut();
        let count = 0; const fill = pen.fillRect;
        pen.fillRect = (...place) => { count++; fill.apply(pen, place); };
        draw(); return count""")
    assert 1000 < drawn < 20_000
    part("search").send_keys("n49999")
    assert part("matches").text == "1 found"
