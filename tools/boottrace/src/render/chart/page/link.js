// Keeps the view and the selection in the address, so that it can be sent on.

import { input } from "dom";
import { reveal } from "lines";
import { query, search } from "search";
import { followers, show, state } from "state";
import { highlights, mark } from "summary";

/** A browser takes only so many addresses in a second. */
const PAUSE = 100;
let timer = 0;

export const address = () => new URLSearchParams(location.hash.slice(1));

function write() {
  const { view, start, end, selected, highlight } = state;
  const fields = new URLSearchParams({ view: view.name, from: start.toFixed(3), to: end.toFixed(3) });
  if (selected) fields.set("bar", String(selected.id));
  if (highlight) fields.set("finding", String(highlights().indexOf(highlight)));
  if (query()) fields.set("search", query());
  history.replaceState(null, "", `#${fields}`);
}

/** @type {(fields: URLSearchParams) => void} */
export function restore(fields) {
  /** @type {(name: string) => number} */
  const number = (name) => parseFloat(fields.get(name) ?? "");
  input("search").value = fields.get("search") ?? "";
  search();
  const [highlight, bar] = [highlights()[number("finding")], state.view.bars[number("bar")]];
  if (highlight) mark(highlight);
  if (bar) reveal(bar);
  if (Number.isFinite(number("to") - number("from"))) show(number("from"), number("to"));
}

followers.push(() => {
  clearTimeout(timer);
  timer = setTimeout(write, PAUSE);
});
