// The keys.

import { firstEndingAfter } from "data";
import { element } from "dom";
import { lineOf, lines, scroller, select, toggle } from "lines";
import { nextMatch } from "search";
import { bringIntoRange, changed, pan, showAll, state, zoom, zoomTo } from "state";

/** @import { Bar } from "data" */

/** @type {(bar: Bar | undefined) => void} */
function goTo(bar) {
  if (!bar) return;
  state.highlight = null;
  select(bar);
  if (bar.end < state.start || bar.start > state.end) bringIntoRange(bar);
}

/** @type {(step: number) => void} */
function moveDown(step) {
  const { selected } = state;
  const row = lines[selected ? lineOf(selected) + step : 0]?.rows[0] ?? [];
  const time = selected ? (Math.max(selected.start, state.start) + Math.min(selected.end, state.end)) / 2 : state.start;
  goTo(row[firstEndingAfter(row, time)] ?? row.at(-1));
}

/** @type {(step: number) => void} */
function moveRight(step) {
  const { selected } = state;
  if (selected) goTo(selected.row[selected.row.indexOf(selected) + step]);
  else moveDown(0);
}

function fold() {
  if (!state.selected) return;
  toggle(state.selected.group);
  select(state.selected);
}

function clear() {
  Object.assign(state, { selected: null, highlight: null, marked: null });
  changed();
}

/** @typedef {Record<string, (() => void) | undefined>} Keys */

/** @type {Keys} */
const ANYWHERE = {
  "/": () => element("search").focus(),
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  0: showAll,
  Escape: clear,
  ArrowLeft: () => pan(-0.1),
  ArrowRight: () => pan(0.1),
};

/** @type {Keys} */
const IN_TIMELINE = {
  ArrowUp: () => moveDown(-1),
  ArrowDown: () => moveDown(1),
  ArrowLeft: () => moveRight(-1),
  ArrowRight: () => moveRight(1),
  " ": fold,
  Enter: () => state.selected && zoomTo([state.selected]),
};

/** @type {(event: KeyboardEvent) => (() => void) | undefined} */
function action({ key, target, shiftKey }) {
  if (target === element("search")) {
    /** @type {Keys} */
    const keys = { Enter: () => nextMatch(shiftKey ? -1 : 1), Escape: () => scroller.focus() };
    return keys[key];
  }
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return undefined;
  return (target === scroller && !shiftKey ? IN_TIMELINE[key] : undefined) ?? ANYWHERE[key];
}

document.onkeydown = (event) => {
  const act = event.ctrlKey || event.metaKey || event.altKey ? undefined : action(event);
  if (!act) return;
  event.preventDefault();
  act();
};
