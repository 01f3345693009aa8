// The page's data, with its texts put in place. Times are in milliseconds.

import { element } from "dom";

/**
 * @typedef {[heading: string, text: string]} Fact
 * @typedef {{ kind: string, unit: string, onPath: number, daemon?: boolean, ready?: number, more: Fact[] }} Span
 * @typedef {{ id: number, start: number, end: number, tone: string, name: string, details: string, unfinished: boolean,
 *   finding: number | null, span: Span | null, group: Group, row: Bar[] }} Bar
 * @typedef {{ title: string, open: boolean, rows: Bar[][] }} Group
 * @typedef {{ title: string, meaning: string, start: number, interval: number, layers: [string, number[]][] }} Graph
 * @typedef {{ time: string, text: string, more: Fact[], name: string | null }} Highlight
 * @typedef {{ name: string, heading: string, start: number, end: number, findings: Highlight[], changes: Highlight[],
 *   notes: string[], merged: string[], graphs: Graph[] }} Summary
 * @typedef {Summary & { groups: Group[], bars: Bar[], last: number }} View
 *
 * @typedef {Omit<Span, "kind" | "unit" | "more"> & { kind: number, unit: number, more?: [number, number][] }} PackedSpan
 * @typedef {[number, number, string, number, number, boolean, number | null, PackedSpan | null]} PackedBar
 * @typedef {Summary & { groups: { title: string, open: boolean, rows: PackedBar[][] }[] }} PackedView
 */

/** @type {{ subtitle: string, texts: string[], views: PackedView[] }} */
const page = JSON.parse(element("data").textContent ?? "");
const { texts } = page;

/** @type {(span: PackedSpan) => Span} */
const unpackSpan = (span) => ({
  ...span,
  kind: texts[span.kind],
  unit: texts[span.unit],
  more: (span.more ?? []).map(([heading, text]) => [texts[heading], texts[text]]),
});

/** @type {(view: PackedView) => View} */
function unpack(view) {
  /** @type {Bar[]} */
  const bars = [];
  const groups = view.groups.map(({ title, open, rows }) => {
    /** @type {Group} */
    const group = { title, open, rows: rows.map(() => []) };
    group.rows.forEach((row, index) => {
      for (const [start, length, tone, name, details, unfinished, finding, span] of rows[index]) {
        const words = { name: texts[name], details: texts[details], span: span && unpackSpan(span) };
        const bar = { id: bars.length, start, end: start + length, tone, unfinished, finding, group, row, ...words };
        row.push(bar);
        bars.push(bar);
      }
    });
    return group;
  });
  // Drivers are followed for a while after the boot ends, and can be panned to.
  return { ...view, groups, bars, last: bars.reduce((last, bar) => Math.max(last, bar.end), view.end) };
}

export const subtitle = page.subtitle;
export const views = page.views.map(unpack);

/** @type {(bar: Bar) => number} */
export const lengthOf = (bar) => bar.end - bar.start;

/**
 * The index of the first bar in a row that ends at or after `time`.
 * @param {Bar[]} row
 * @param {number} time
 */
export function firstEndingAfter(row, time, low = 0) {
  let high = row.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (row[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
