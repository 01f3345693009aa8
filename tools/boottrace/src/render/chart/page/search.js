// Finds bars by their words, longest first.

import { lengthOf } from "data";
import { element, input } from "dom";
import { reveal } from "lines";
import { changed, followers, state, zoomTo } from "state";

/** @import { Bar } from "data" */

/** @type {Bar[]} */
let found = [];

export const query = () => input("search").value.trim().toLowerCase();

/** @type {(bar: Bar, words: string) => boolean} */
export const fits = (bar, words) => bar.name.toLowerCase().includes(words) || bar.details.toLowerCase().includes(words);

export function search() {
  const words = query();
  /** @type {(bar: Bar) => number} A span by that name comes before what only belongs to it. */
  const rank = (bar) => Number(bar.span !== null) + 2 * Number(bar.name.toLowerCase().includes(words));
  found = words ? state.view.bars.filter((bar) => fits(bar, words)) : [];
  found = found.map((bar) => ({ bar, rank: rank(bar) })).sort((a, b) => b.rank - a.rank || lengthOf(b.bar) - lengthOf(a.bar)).map(({ bar }) => bar);
  [state.marked, state.highlight] = [words ? new Set(found) : null, null];
  changed();
}

/** @type {(step: number) => void} */
export function nextMatch(step) {
  const at = state.selected ? found.indexOf(state.selected) : -1;
  const bar = found.at(at < 0 ? Math.min(step, 0) : (at + step) % found.length);
  if (!bar) return;
  [state.marked, state.highlight] = [new Set(found), null];
  reveal(bar);
  zoomTo([bar]);
}

followers.push(() => {
  const at = state.selected ? found.indexOf(state.selected) : -1;
  const count = !query() ? "" : at < 0 ? `${found.length} found` : `${at + 1} of ${found.length}`;
  if (element("matches").textContent !== count) element("matches").textContent = count;
});
element("search").oninput = search;
element("next").onclick = () => nextMatch(1);
element("previous").onclick = () => nextMatch(-1);
