// The top of the page: the findings and the changes, each of which leads to its bars.

import { lengthOf, subtitle } from "data";
import { button, element, make } from "dom";
import { reveal } from "lines";
import { changed, followers, state, zoomTo } from "state";

/** @import { Bar, Highlight } from "data" */

export const highlights = () => [...state.view.findings, ...state.view.changes];

/** @type {(highlight: Highlight) => Bar[]} */
function barsOf(highlight) {
  const [{ bars, findings }, { name }] = [state.view, highlight];
  if (name === null) return bars.filter((bar) => bar.finding !== null && findings[bar.finding] === highlight);
  // A change's name may go on with its unit, or with the unit that it waits for.
  return bars.filter((bar) => bar.span && [name, name.split(/ \[| after /)[0]].includes(bar.name));
}

/** @type {(highlight: Highlight) => Bar[]} */
export function mark(highlight) {
  const bars = barsOf(highlight);
  Object.assign(state, { highlight, marked: bars.length > 0 ? new Set(bars) : null, selected: null });
  changed();
  return bars;
}

/** @type {(highlight: Highlight) => void} */
function choose(highlight) {
  const bars = mark(highlight);
  if (bars.length === 0) return;
  bars.forEach((bar) => (bar.group.open = true));
  reveal(bars.reduce((longest, bar) => (lengthOf(bar) > lengthOf(longest) ? bar : longest)));
  zoomTo(bars);
}

export function showSummary() {
  const { heading, notes, merged, findings, changes } = state.view;
  document.title = [heading, subtitle].filter(Boolean).join(" ");
  element("heading").textContent = heading;
  element("subtitle").textContent = subtitle;
  element("notes").replaceChildren(...notes.map((note) => make("li", note)));
  element("merged").textContent = merged.join(" ");
  /** @type {(highlight: Highlight) => HTMLElement} */
  const item = (highlight) => make("li", button(() => choose(highlight), make("b", highlight.time), make("span", highlight.text)));
  element("findings").replaceChildren(...findings.map(item));
  element("changes").replaceChildren(...changes.map(item));
  element("advice").hidden = changes.length === 0;
}

followers.push(() => {
  const chosen = state.highlight ? highlights().indexOf(state.highlight) : -1;
  element("summary").querySelectorAll("button").forEach((own, index) => (own.ariaPressed = String(index === chosen)));
});
