// Where things are on the timeline.

import { element } from "dom";
import { changed, state } from "state";

/**
 * @import { Bar, Group } from "data"
 * @typedef {{ group: Group, rows: Bar[][], isFirst: boolean }} Line A folded group has its rows on one.
 */

export const ROW = 18;
export const AXIS = 22;
export const GRAPH = 32;
const FOLDED_ROWS_MAX = 20;

export const canvas = /** @type {HTMLCanvasElement} */ (element("canvas"));
export const scroller = element("scroller");
/** @type {Line[]} */
export let lines = [];

/** The axis and the graphs stay above the lines. */
export const headHeight = () => AXIS + state.view.graphs.length * GRAPH;
export const gutter = () => Math.min(250, canvas.clientWidth * 0.27);
export const plotWidth = () => canvas.clientWidth - gutter() - 8;

/** @type {(x: number) => number} */
export const timeAt = (x) => state.start + ((x - gutter()) / plotWidth()) * (state.end - state.start);

/** @type {(y: number) => Line | undefined} */
export const lineAt = (y) => (y < headHeight() ? undefined : lines[Math.floor((y - headHeight() + scroller.scrollTop) / ROW)]);

/** @type {(bar: Bar) => number} */
export const lineOf = (bar) => lines.findIndex(({ group, rows }) => group === bar.group && (!group.open || rows[0] === bar.row));

export function layOut() {
  lines = state.view.groups.flatMap((group) => {
    const parts = group.open ? group.rows.map((row) => [row]) : [group.rows.slice(0, FOLDED_ROWS_MAX)];
    return parts.map((rows, index) => ({ group, rows, isFirst: index === 0 }));
  });
  element("spacer").style.height = `${Math.max(0, headHeight() + (lines.length + 1) * ROW - scroller.clientHeight)}px`;
  changed();
}

/** @type {(group: Group) => void} */
export function toggle(group) {
  group.open = !group.open;
  layOut();
}

/** @type {(bar: Bar) => void} */
export function scrollTo(bar) {
  const [top, room] = [lineOf(bar) * ROW, scroller.clientHeight - headHeight()];
  if (top < scroller.scrollTop || top + ROW > scroller.scrollTop + room) scroller.scrollTop = top - room / 2;
}

/** @type {(bar: Bar | null) => void} */
export function select(bar) {
  state.selected = bar;
  if (bar) scrollTo(bar);
  changed();
}

/**
 * Selects a bar from outside the timeline.
 * @type {(bar: Bar) => void}
 */
export function reveal(bar) {
  bar.group.open = true;
  layOut();
  select(bar);
  element("work").scrollIntoView({ block: "nearest" });
}
