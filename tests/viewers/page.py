"""A chart in a real browser."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--window-size=1400,1000",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get("about:blank")
        browser.get(url)

    def run(self, body):
        """Runs the body of a function after two frames. It has the page's `state`, `layout` and `draw`."""
        return self.browser.execute_async_script(f"""
            const modules = Promise.all(["state", "lines", "draw"].map((name) => import(name)));
            modules.then(([{{ state }}, layout, {{ draw }}]) =>
                requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]((() => {{ {body} }})()))))""")

    def __getitem__(self, name):
        self.run("")
        return self.browser.find_element(By.ID, name)

    def all(self, selector):
        self.run("")
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def picture(self):
        return self.run("return layout.canvas.toDataURL()")

    def selected(self):
        return self.run("return state.selected?.name")

    def place_of_selection(self):
        """The middle of the selected bar in the window, or None if that cannot be seen."""
        return self.run("""
            const [bar, box] = [state.selected, layout.canvas.getBoundingClientRect()];
            const time = (Math.max(bar.start, state.start) + Math.min(bar.end, state.end)) / 2;
            const x = layout.gutter() + (time - state.start) / (state.end - state.start) * layout.plotWidth();
            const y = layout.headHeight() + (layout.lineOf(bar) + 0.5) * layout.ROW - layout.scroller.scrollTop;
            const isSeen = x >= layout.gutter() && y > layout.headHeight() && bar.group.open
                && document.elementFromPoint(box.left + x, box.top + y) === layout.canvas;
            return isSeen ? [box.left + x, box.top + y] : null""")

    def point_at_selection(self):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*map(int, self.place_of_selection()))
        actions.perform()

    def press(self, *keys):
        for key in keys:
            ActionChains(self.browser).send_keys(key).perform()
            self.run("")

    def focus(self):
        return self.browser.switch_to.active_element.get_attribute("id")

    def resize(self, width):
        self.browser.set_window_size(width, 1000)
        self.run("")
