// The spans as a table that sorts and filters.

import { lengthOf } from "data";
import { button, element, input, make } from "dom";
import { reveal } from "lines";
import { fits } from "search";
import { bringIntoRange, followers, state } from "state";
import { duration } from "time";

/** @import { Bar } from "data" */

const PAGE = 50;

/** @type {{ title: string, value: (bar: Bar) => string | number }[]} A daemon has no time of its own. */
const COLUMNS = [
  { title: "Name", value: (bar) => bar.name },
  { title: "Kind", value: (bar) => bar.span?.kind ?? "" },
  { title: "Unit", value: (bar) => bar.span?.unit ?? "" },
  { title: "Start", value: (bar) => bar.start - state.view.start },
  { title: "Time", value: (bar) => (bar.span?.daemon ? -1 : lengthOf(bar)) },
  { title: "On the path", value: (bar) => bar.span?.onPath ?? 0 },
];
const TIME = 4;

let [column, direction, most] = [TIME, -1, PAGE];
/** @type {Bar[]} */
let shown = [];

/** @type {(bar: Bar) => HTMLElement} */
function row(bar) {
  const choose = () => {
    [state.highlight, state.marked] = [null, null];
    reveal(bar);
    bringIntoRange(bar);
  };
  const values = COLUMNS.slice(1).map(({ value }) => value(bar));
  const texts = values.map((value) => (typeof value === "string" ? value : value === -1 ? "keeps running" : duration(value)));
  return make("tr", make("td", button(choose, bar.name)), ...texts.map((text) => make("td", text)));
}

function markSelected() {
  [...element("rows").children].forEach((own, index) => (own.ariaCurrent = String(shown[index] === state.selected)));
}

function fill() {
  const [words, kind] = [input("filter").value.trim().toLowerCase(), input("kind").value];
  const bars = state.view.bars.filter((bar) => bar.span && (!kind || bar.span.kind === kind) && fits(bar, words));
  const { value } = COLUMNS[column];
  bars.sort((a, b) => direction * (Number(value(a) > value(b)) - Number(value(a) < value(b))));
  shown = bars.slice(0, most);
  element("rows").replaceChildren(...shown.map(row));
  element("count").textContent = `${shown.length} of ${bars.length}`;
  element("more").hidden = shown.length === bars.length;
  [...element("columns").children].forEach((own, index) => {
    own.ariaSort = index !== column ? null : direction > 0 ? "ascending" : "descending";
  });
  markSelected();
}

/** @type {(index: number) => void} */
function sortBy(index) {
  direction = index === column ? -direction : index >= TIME ? -1 : 1;
  column = index;
  fill();
}

export function showTable() {
  const kinds = new Set(state.view.bars.flatMap((bar) => bar.span?.kind ?? []));
  element("kind").replaceChildren(new Option("every kind", ""), ...[...kinds].sort().map((kind) => new Option(kind, kind)));
  most = PAGE;
  fill();
}

element("columns").append(...COLUMNS.map(({ title }, index) => make("th", button(() => sortBy(index), title))));
element("filter").oninput = element("kind").onchange = fill;
element("more").onclick = () => {
  most += 4 * PAGE;
  fill();
};
// A link would put its own name in place of the view, in the address.
element("to-table").onclick = (event) => {
  event.preventDefault();
  element("filter").focus();
};
followers.push(markSelected);
