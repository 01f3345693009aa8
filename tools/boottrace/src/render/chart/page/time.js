// Times in words.

/** @import { Bar, View } from "data" */

/** @type {(ms: number) => string} */
export function duration(ms) {
  const length = Math.max(0, ms);
  if (length >= 999.5) return `${(length / 1000).toFixed(3)} s`;
  return `${length.toFixed(length >= 10 || length === 0 ? 0 : length >= 0.1 ? 1 : 3)} ms`;
}

/**
 * A daemon's length says nothing, so it has the time at which it was ready.
 * @type {(bar: Bar, view: View) => string}
 */
export function times({ start, end, unfinished, span }, view) {
  const onPath = span ? `; ${span.onPath > 0 ? `${duration(span.onPath)} on` : "not on"} the critical path` : "";
  if (!span?.daemon) {
    return `${duration(end - start)}${unfinished ? " and unfinished" : ""}, from ${duration(start - view.start)}${onPath}`;
  }
  const ready = span.ready === undefined ? "" : `, ready at ${duration(span.ready - view.start)}`;
  return `started at ${duration(start - view.start)}${ready}${onPath}`;
}
