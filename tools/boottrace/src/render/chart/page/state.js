// What is shown and selected. Whatever changes it calls `changed`, and the page follows by the next frame.

import { lengthOf, views } from "data";

/** @import { Bar, Highlight, View } from "data" */

const NARROWEST = 0.01;

export const state = {
  view: views[0],
  start: views[0].start,
  end: views[0].end,
  /** @type {Bar | null} */
  selected: null,
  /** @type {Highlight | null} The finding or the change whose bars are marked. */
  highlight: null,
  /** @type {Set<Bar> | null} While there is one, all other bars are dimmed. */
  marked: null,
};

/** @type {(() => void)[]} */
export const followers = [];
let isPending = false;

export function changed() {
  if (isPending) return;
  isPending = true;
  requestAnimationFrame(() => {
    isPending = false;
    followers.forEach((follow) => follow());
  });
}

/** @type {(start: number, end: number) => void} */
export function show(start, end) {
  const { view } = state;
  const length = Math.min(Math.max(end - start, NARROWEST), view.last - view.start);
  state.start = Math.max(view.start, Math.min(start, view.last - length));
  state.end = state.start + length;
  changed();
}

export const showAll = () => show(state.view.start, state.view.end);

/** @type {(factor: number, centre?: number) => void} */
export function zoom(factor, centre = (state.start + state.end) / 2) {
  show(centre - (centre - state.start) * factor, centre + (state.end - centre) * factor);
}

/** @type {(share: number) => void} */
export function pan(share) {
  const shift = share * (state.end - state.start);
  show(state.start + shift, state.end + shift);
}

/** @type {(bars: Bar[]) => void} */
export function zoomTo(bars) {
  const start = bars.reduce((first, bar) => Math.min(first, bar.start), Infinity);
  const end = bars.reduce((last, bar) => Math.max(last, bar.end), -Infinity);
  const margin = Math.max((end - start) * 0.15, 0.05);
  show(start - margin, end + margin);
}

/**
 * Changes the times that are shown only if the bar could not be seen in them.
 * @type {(bar: Bar) => void}
 */
export function bringIntoRange(bar) {
  const isOutside = bar.end < state.start || bar.start > state.end;
  if (isOutside || lengthOf(bar) < (state.end - state.start) / 200) zoomTo([bar]);
}

/** @type {(view: View) => void} */
export function openView(view) {
  Object.assign(state, { view, selected: null, highlight: null, marked: null });
  showAll();
}
