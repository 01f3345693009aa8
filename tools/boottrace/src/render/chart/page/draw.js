// Draws the part of the timeline that can be seen.

import { firstEndingAfter } from "data";
import { AXIS, GRAPH, ROW, canvas, gutter, headHeight, lineOf, lines, plotWidth, scroller } from "lines";
import { state } from "state";

/** @import { Bar, Graph } from "data" */

const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
/** @type {Map<string, string>} */
const colours = new Map();
let [left, right] = [0, 0];

/** @type {(time: number) => number} */
const place = (time) => left + ((time - state.start) / (state.end - state.start)) * (right - left);

/** @type {(name: string) => string} */
function colour(name) {
  if (!colours.has(name)) colours.set(name, getComputedStyle(canvas).getPropertyValue(`--${name}`));
  return colours.get(name) ?? "";
}

/** @type {(name: string, ...box: [number, number, number, number]) => void} */
function fill(name, ...box) {
  pen.fillStyle = colour(name);
  pen.fillRect(...box);
}

/** @type {(text: string, x: number, y: number, width: number) => void} */
function label(text, x, y, width) {
  const full = pen.measureText(text).width;
  // The end of a path says more than its start, and both ends tell units apart.
  const kept = Math.floor((text.length * width) / full) - 2;
  const head = text.startsWith("/") ? 0 : Math.ceil(kept / 2);
  const shown = full <= width ? text : `${text.slice(0, head)}…${text.slice(text.length - kept + head)}`;
  pen.fillStyle = colour("ink");
  if (full <= width || kept >= 4) pen.fillText(shown, x, y + ROW / 2, width);
}

/** @type {(bar: Bar) => [number, number]} */
function extent(bar) {
  const x = Math.max(left, place(bar.start));
  return [x, Math.max(1, Math.min(place(bar.end), right) - x)];
}

/** @type {(name: string, thickness: number, dashes: number[], bar: Bar, y: number) => void} */
function outline(name, thickness, dashes, bar, y) {
  const [x, width] = extent(bar);
  [pen.strokeStyle, pen.lineWidth] = [colour(name), thickness];
  pen.setLineDash(dashes);
  pen.strokeRect(x + 0.5, y + 0.5, Math.max(1, width - 1), ROW - 2);
}

/** @type {(row: Bar[], y: number, hasLabels: boolean) => void} */
function drawRow(row, y, hasLabels) {
  const { marked } = state;
  const pixel = (state.end - state.start) / (right - left);
  for (let index = firstEndingAfter(row, state.start); index < row.length && row[index].start <= state.end; ) {
    const bar = row[index];
    const [x, width] = extent(bar);
    const isDimmed = marked !== null && !marked.has(bar);
    pen.globalAlpha = isDimmed ? 0.3 : 1;
    fill(bar.start === bar.end ? "faint" : bar.tone, x, y, width > 3 ? width - 0.5 : width, ROW - 1);
    pen.globalAlpha = isDimmed ? 0.65 : 1;
    if (bar.unfinished) outline("alarm", 1, [4, 3], bar, y);
    else if (marked?.has(bar)) outline("ink", 1, [], bar, y);
    if (hasLabels && width > 30) label(bar.name, x + 3, y, width - 6);
    // Of the bars within one pixel only the first is drawn, unless another is marked.
    const next = Math.max(index + 1, firstEndingAfter(row, bar.end + pixel / 2, index));
    const hit = marked ? row.slice(index + 1, next).findLastIndex((other) => marked.has(other)) : -1;
    index = hit >= 0 ? index + 1 + hit : next;
  }
  pen.globalAlpha = 1;
}

/** @type {(graph: Graph, top: number) => void} */
function drawGraph({ title, start, interval, layers }, top) {
  label(title, 8, top + (GRAPH - ROW) / 2, left - 14);
  fill("rule", left, top + GRAPH - 2, right - left, 1);
  layers[0][1].forEach((_, index) => {
    const [from, to] = [Math.max(left, place(start + index * interval)), Math.min(right, place(start + (index + 1) * interval))];
    let share = 0;
    for (const [tone, values] of from < to ? layers : []) {
      const own = Math.min(values[index] / 100, 1 - share);
      share += own;
      fill(tone, from, top + (GRAPH - 2) - share * (GRAPH - 4), Math.ceil(to - from), own * (GRAPH - 4));
    }
  });
}

function drawHead() {
  const { view } = state;
  fill("paper", 0, 0, canvas.clientWidth, headHeight() - 1);
  view.graphs.forEach((graph, index) => drawGraph(graph, AXIS + index * GRAPH));
  const rough = (state.end - state.start) / Math.max(1, (right - left) / 110);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
  for (let tick = Math.max(0, Math.ceil((state.start - view.start) / step)); view.start + tick * step <= state.end; tick++) {
    const [x, text] = [place(view.start + tick * step), `${((tick * step) / 1000).toFixed(digits)} s`];
    const width = pen.measureText(text).width;
    pen.fillStyle = colour("faint");
    pen.fillText(text, x + 3 + width > canvas.clientWidth ? x - 3 - width : x + 3, AXIS / 2);
    pen.globalAlpha = 0.2;
    pen.fillRect(x, 0, 1, canvas.clientHeight);
    pen.globalAlpha = 1;
  }
}

export function draw() {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  [left, right] = [gutter(), gutter() + plotWidth()];
  colours.clear();
  pen.scale(devicePixelRatio, devicePixelRatio);
  [pen.font, pen.textBaseline] = ["12px system-ui, sans-serif", "middle"];

  const first = Math.floor(scroller.scrollTop / ROW);
  /** @type {(index: number) => number} */
  const top = (index) => headHeight() + index * ROW - scroller.scrollTop;
  lines.slice(first, first + Math.ceil(height / ROW) + 1).forEach(({ group, rows, isFirst }, index) => {
    const y = top(first + index);
    // The first row goes on top, since it is the one that is pointed at.
    rows.toReversed().forEach((row) => drawRow(row, y, row === rows[0]));
    if (!isFirst) return;
    fill("rule", 0, y - 1, width, 1);
    label(group.rows.length === 1 ? "" : group.open ? "▾" : "▸", 6, y, 12);
    label(group.title, 18, y, left - 24);
  });
  const { selected } = state;
  if (selected) {
    const y = top(lineOf(selected));
    fill("focus", 0, y, 3, ROW - 1);
    if (selected.end >= state.start && selected.start <= state.end) outline("focus", 3, [], selected, y);
  }
  drawHead();
}
