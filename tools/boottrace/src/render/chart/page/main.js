// Joins the parts.

import { views } from "data";
import { button, element } from "dom";
import { draw } from "draw";
import "keyboard";
import { layOut, scroller } from "lines";
import { address, restore } from "link";
import "panel";
import "pointer";
import { search } from "search";
import { changed, followers, openView, showAll, state, zoom } from "state";
import { showSummary } from "summary";
import { showTable } from "table";
import { duration } from "time";

/** @import { View } from "data" */

const tabs = views.map((view) => button(() => open(view), view.name));

/** @type {(view: View) => void} */
function open(view) {
  openView(view);
  tabs.forEach((tab, index) => (tab.ariaPressed = String(views[index] === view)));
  showSummary();
  showTable();
  layOut();
  search();
  scroller.scrollTop = 0;
}

function followAddress() {
  open(views.find((view) => view.name === address().get("view")) ?? views[0]);
  restore(address());
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
element("theme").onclick = () => {
  const root = document.documentElement;
  root.className = (root.className ? root.className === "dark" : prefersDark.matches) ? "light" : "dark";
  changed();
};
prefersDark.onchange = changed;
element("views").append(...(tabs.length > 1 ? tabs : []));
element("views").hidden = tabs.length === 1;
element("zoom-in").onclick = () => zoom(0.5);
element("zoom-out").onclick = () => zoom(2);
element("reset").onclick = showAll;
followers.push(draw, () => (element("range").textContent = `showing ${duration(state.end - state.start)}`));
scroller.onscroll = changed;
new ResizeObserver(layOut).observe(scroller);
addEventListener("hashchange", followAddress);
followAddress();
