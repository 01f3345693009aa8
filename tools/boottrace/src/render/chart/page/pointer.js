// The mouse, and the tip that follows it.

import { firstEndingAfter } from "data";
import { element } from "dom";
import { AXIS, GRAPH, canvas, gutter, lineAt, plotWidth, scroller, select, timeAt, toggle } from "lines";
import { followers, pan, state, zoom, zoomTo } from "state";
import { times } from "time";

/** @import { Bar } from "data" */

const tip = element("tip");
/** @type {{ clientX: number, clientY: number } | null} */
let pointer = null;
let dragged = 0;

/** @type {(at: { clientX: number, clientY: number }) => [number, number]} */
function onCanvas({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** @type {(x: number, y: number) => Bar | undefined} */
function barAt(x, y) {
  const [time, rows] = [timeAt(x), x < gutter() ? [] : (lineAt(y)?.rows ?? [])];
  /** @type {(slack: number) => Bar | undefined} */
  const near = (slack) => rows.map((row) => row[firstEndingAfter(row, time - slack)]).find((bar) => bar && bar.start <= time + slack);
  return near(0) ?? near(timeAt(x + 3) - time);
}

/** @type {(x: number, y: number) => string[]} */
function words(x, y) {
  const [bar, line, graph] = [barAt(x, y), lineAt(y), state.view.graphs[Math.floor((y - AXIS) / GRAPH)]];
  if (bar) return [bar.name, bar.details, times(bar, state.view)];
  if (graph) return [graph.title, graph.meaning];
  return line && x < gutter() ? [line.group.title] : [];
}

function showTip() {
  const isOver = pointer && document.elementFromPoint(pointer.clientX, pointer.clientY) === canvas;
  tip.textContent = pointer && isOver ? words(...onCanvas(pointer)).filter(Boolean).join("\n") : "";
  tip.hidden = !tip.textContent;
  canvas.style.cursor = tip.hidden ? "default" : "pointer";
  if (!pointer) return;
  tip.style.left = `${Math.max(0, Math.min(pointer.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.min(pointer.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

canvas.onpointerdown = (event) => {
  dragged = 0;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (event.buttons === 1) {
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    pan(-event.movementX / plotWidth());
    scroller.scrollTop -= event.movementY;
  }
  pointer = event;
  showTip();
};
canvas.onpointerleave = () => {
  pointer = null;
  showTip();
};
canvas.onclick = (event) => {
  const [x, y] = onCanvas(event);
  const line = lineAt(y);
  if (dragged > 3) return;
  if (line && x < gutter()) return toggle(line.group);
  [state.highlight, state.marked] = [null, state.highlight ? null : state.marked];
  select(barAt(x, y) ?? null);
};
canvas.ondblclick = (event) => {
  const bar = barAt(...onCanvas(event));
  if (bar) zoomTo([bar]);
};
canvas.onwheel = (event) => {
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 120), timeAt(onCanvas(event)[0]));
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / plotWidth());
  else return;
  event.preventDefault();
};
// What is under a still pointer changes too.
followers.push(showTip);
addEventListener("scroll", showTip);
