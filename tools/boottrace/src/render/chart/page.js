"use strict";

// A bar is [start, length, tone, name, details, unfinished], with times in milliseconds.
// Text from the trace reaches the page only through textContent and fillText.

const ROW = 18;
const AXIS = 22;
const GUTTER = 230;
const NARROWEST = 0.01;

const element = (id) => document.getElementById(id);
const page = JSON.parse(element("data").textContent);
const canvas = element("canvas");
const scroller = element("scroller");
const pen = canvas.getContext("2d");

let view = page.views[0];
let range = { start: 0, end: 1 };
/** The lines on the page: each has rows of bars, drawn over one another, and perhaps a group's title. */
let lines = [];
/** For each text, whether it matches the search; null if there is none. */
let matching = null;
let found = [];
let drawPending = false;

function duration(ms) {
  return ms >= 999.5 ? `${(ms / 1000).toFixed(3)} s` : `${ms.toFixed(ms >= 10 ? 0 : ms >= 0.1 ? 1 : 3)} ms`;
}

const plotWidth = () => canvas.clientWidth - GUTTER - 8;
const place = (time) => GUTTER + ((time - range.start) / (range.end - range.start)) * plotWidth();
const timeAt = (x) => range.start + ((x - GUTTER) / plotWidth()) * (range.end - range.start);
const isMatch = (bar) => matching[bar[3]] || matching[bar[4]];

/** The index of the first bar in a row that ends at or after `time`. */
function firstEndingAfter(row, time, low = 0) {
  let high = row.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (row[middle][0] + row[middle][1] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function layOut() {
  lines = view.flame.map((row, index) => ({ rows: [row], title: index === 0 ? "Critical path" : null }));
  for (const group of view.groups) {
    const mark = group.rows.length === 1 ? "   " : group.open ? "▾ " : "▸ ";
    const rows = group.open ? group.rows.map((row) => [row]) : [group.rows.slice(0, 50).reverse()];
    rows.forEach((rows, index) => lines.push({ rows, group, title: index === 0 ? mark + group.title : null }));
  }
  element("spacer").style.height = `${Math.max(0, AXIS + (lines.length + 1) * ROW - scroller.clientHeight)}px`;
  redraw();
}

function redraw() {
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}

function draw() {
  drawPending = false;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const style = getComputedStyle(document.documentElement);
  const colours = {};
  const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));

  const first = Math.floor(scroller.scrollTop / ROW);
  lines.slice(first, first + Math.ceil(height / ROW) + 1).forEach((line, index) => {
    const y = AXIS + (first + index) * ROW - scroller.scrollTop;
    line.rows.forEach((row) => drawRow(row, y, colour));
    if (line.title) {
      pen.fillStyle = colour("rule");
      pen.fillRect(0, y - 1, width, 1);
      pen.fillStyle = colour("ink");
      drawLabel(line.title, 12, y, GUTTER - 18);
    }
  });
  drawAxis(width, height, colour);
}

function drawLabel(text, x, y, width) {
  const full = pen.measureText(text).width;
  // The end of a path says more than its start.
  const kept = Math.floor((text.length * width) / full) - 2;
  const shown = full <= width ? text : text.startsWith("/") ? `…${text.slice(-kept)}` : `${text.slice(0, kept)}…`;
  if (full <= width || kept >= 3) pen.fillText(shown, x, y + ROW / 2, width);
}

function drawRow(row, y, colour) {
  const pixel = (range.end - range.start) / plotWidth();
  for (let index = firstEndingAfter(row, range.start); index < row.length && row[index][0] <= range.end; ) {
    const bar = row[index];
    const x = Math.max(GUTTER, place(bar[0]));
    const width = Math.max(1, Math.min(place(bar[0] + bar[1]), GUTTER + plotWidth()) - x);
    const dimmed = matching !== null && !isMatch(bar);
    pen.globalAlpha = dimmed ? 0.2 : bar[5] ? 0.55 : 1;
    pen.fillStyle = colour(bar[1] === 0 ? "faint" : bar[2]);
    pen.fillRect(x, y, width > 3 ? width - 0.5 : width, ROW - 1);
    pen.globalAlpha = dimmed ? 0.3 : 1;
    if (bar[5] || (matching !== null && !dimmed)) {
      pen.strokeStyle = colour(bar[5] ? "alarm" : "ink");
      pen.setLineDash(bar[5] ? [4, 3] : []);
      pen.strokeRect(x + 0.5, y + 0.5, Math.max(1, width - 1), ROW - 2);
    }
    if (width > 30) {
      pen.fillStyle = colour("ink");
      drawLabel(page.texts[bar[3]], x + 3, y, width - 6);
    }
    // Of the bars within one pixel only the first is drawn, unless a search may be after another.
    const next = Math.max(index + 1, firstEndingAfter(row, bar[0] + bar[1] + pixel / 2, index));
    const hit = matching === null ? -1 : row.slice(index + 1, next).findLastIndex(isMatch);
    index = hit >= 0 ? index + 1 + hit : next;
  }
  pen.globalAlpha = 1;
}

function drawAxis(width, height, colour) {
  pen.fillStyle = colour("paper");
  pen.fillRect(0, 0, width, AXIS - 1);
  const rough = (range.end - range.start) / Math.max(1, plotWidth() / 110);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
  const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
  for (let tick = Math.ceil((range.start - view.start) / step); view.start + tick * step <= range.end; tick++) {
    const x = place(view.start + tick * step);
    pen.fillStyle = colour("faint");
    pen.fillText(`${((tick * step) / 1000).toFixed(digits)} s`, x + 3, AXIS / 2);
    pen.globalAlpha = 0.15;
    pen.fillRect(x, 0, 1, height);
    pen.globalAlpha = 1;
  }
}

function show(start, end) {
  const length = Math.min(Math.max(end - start, NARROWEST), view.last - view.start);
  start = Math.max(view.start, Math.min(start, view.last - length));
  range = { start, end: start + length };
  element("range").textContent = `showing ${duration(length)}`;
  redraw();
}

function zoom(factor, centre = (range.start + range.end) / 2) {
  show(centre - (centre - range.start) * factor, centre + (range.end - centre) * factor);
}

function pan(pixels) {
  const shift = (pixels / plotWidth()) * (range.end - range.start);
  show(range.start + shift, range.end + shift);
}

function zoomTo(start, end) {
  const margin = Math.max((end - start) * 0.15, 0.5);
  show(start - margin, end + margin);
}

function search() {
  const query = element("search").value.trim().toLowerCase();
  matching = query ? page.texts.map((text) => text.toLowerCase().includes(query)) : null;
  const rows = [{ rows: view.flame }, ...view.groups].flatMap((group) => group.rows.map((row) => ({ group, row })));
  found = query ? rows.flatMap(({ group, row }) => row.filter(isMatch).map((bar) => ({ group, row, bar }))) : [];
  found.sort((a, b) => b.bar[1] - a.bar[1]);
  element("matches").textContent = query ? `${found.length} found` : "";
  redraw();
}

/** Goes to the longest match, then the next longest. */
function nextMatch() {
  if (found.length === 0) return;
  const { group, row, bar } = found[0];
  found.push(found.shift());
  group.open = true;
  layOut();
  scroller.scrollTop = lines.findIndex((line) => line.rows.includes(row)) * ROW - scroller.clientHeight / 2;
  zoomTo(bar[0], bar[0] + bar[1]);
}

function pointedAt(event) {
  const line = event.offsetY < AXIS ? null : lines[Math.floor((event.offsetY - AXIS + scroller.scrollTop) / ROW)];
  const [time, slack] = [timeAt(event.offsetX), timeAt(event.offsetX + 2) - timeAt(event.offsetX)];
  const near = (slack) => (line?.rows ?? []).map((row) => row[firstEndingAfter(row, time - slack)]).findLast((bar) => bar && bar[0] <= time + slack);
  return { line, bar: event.offsetX < GUTTER ? null : (near(0) ?? near(slack)) };
}

function showTip(event) {
  const { line, bar } = pointedAt(event);
  const tip = element("tip");
  tip.hidden = !bar;
  canvas.style.cursor = bar || (line?.group && event.offsetX < GUTTER) ? "pointer" : "default";
  if (!bar) return;
  const times = `${duration(bar[1])}${bar[5] ? " and unfinished" : ""}, from ${duration(bar[0] - view.start)}`;
  [page.texts[bar[3]], page.texts[bar[4]], times].forEach((text, index) => (tip.children[index].textContent = text));
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

function make(tag, text, onclick = null) {
  return Object.assign(document.createElement(tag), { textContent: text, onclick });
}

function openView(chosen) {
  view = chosen;
  // Drivers are followed for a while after the boot ends, and can be panned to.
  view.last ??= view.groups.flatMap((group) => group.rows).reduce((last, row) => Math.max(last, row.at(-1)[0] + row.at(-1)[1]), view.end);
  element("heading").textContent = view.heading;
  element("notes").replaceChildren(...view.notes.map((note) => make("li", note)));
  const findings = view.findings.map((finding) => {
    const [item, button] = [make("li", ""), make("button", finding.text, () => zoomTo(...finding.range))];
    button.prepend(make("b", finding.time));
    item.append(button);
    return item;
  });
  element("findings").replaceChildren(...findings);
  const tabs = page.views.map((other) => Object.assign(make("button", other.name, () => openView(other)), { ariaPressed: other === view }));
  element("views").replaceChildren(...(tabs.length > 1 ? tabs : []));
  show(view.start, view.end);
  search();
  layOut();
}

let dragged = 0;
canvas.onpointerdown = (event) => {
  dragged = 0;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (event.buttons === 1) {
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    pan(-event.movementX);
    scroller.scrollTop -= event.movementY;
  }
  showTip(event);
};
canvas.onpointerleave = () => (element("tip").hidden = true);
canvas.onclick = (event) => {
  const { line, bar } = pointedAt(event);
  if (dragged > 3) return;
  if (bar) zoomTo(bar[0], bar[0] + bar[1]);
  else if (line?.group && event.offsetX < GUTTER) {
    line.group.open = !line.group.open;
    layOut();
  }
};
canvas.onwheel = (event) => {
  const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 120), timeAt(event.offsetX));
  else if (sideways) pan(event.deltaX);
  else return;
  event.preventDefault();
};
document.onkeydown = (event) => {
  const keys = { "/": () => element("search").focus(), "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: element("reset").onclick, ArrowLeft: () => pan(-100), ArrowRight: () => pan(100) };
  const action = event.target === element("search") ? { Enter: nextMatch }[event.key] : keys[event.key];
  if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
};
element("search").oninput = search;
element("zoom-in").onclick = () => zoom(0.5);
element("zoom-out").onclick = () => zoom(2);
element("reset").onclick = () => show(view.start, view.end);
element("theme").onclick = () => {
  document.documentElement.classList.toggle("dark");
  redraw();
};
scroller.onscroll = redraw;
new ResizeObserver(layOut).observe(scroller);
document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
element("subtitle").textContent = page.subtitle;
openView(view);
