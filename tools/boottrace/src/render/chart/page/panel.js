// Says what is selected.

import { lengthOf } from "data";
import { button, element, make } from "dom";
import { followers, state, zoomTo } from "state";
import { duration, times } from "time";

/** @import { Bar, Fact, Highlight } from "data" */

/** @type {(facts: Fact[]) => HTMLElement} */
const list = (facts) => make("dl", ...facts.flatMap(([heading, text]) => [make("dt", heading), make("dd", text)]));

/** @type {(highlight: Highlight, bars: Bar[]) => Node[]} */
function ofHighlight({ time, text, more, name }, bars) {
  const sum = duration(bars.reduce((total, bar) => total + lengthOf(bar), 0));
  const marked = bars.length > 1 ? `, the sum of several steps. The ${bars.length} marked bars have ${sum}.` : "";
  return [make("h2", text), make("p", name === null ? time + marked : `It would gain ${time}.`), list(more)];
}

/** @type {(bar: Bar) => Node[]} */
function ofBar(bar) {
  const copy = button(() => navigator.clipboard.writeText(bar.name), "Copy the name");
  const words = [bar.details, times(bar, state.view), bar.group.open ? "" : `${bar.group.title} is folded.`];
  // A page that came over plain HTTP has no clipboard.
  const buttons = [button(() => zoomTo([bar]), "Zoom to it"), ...(navigator.clipboard ? [copy] : [])];
  const why = bar.finding === null ? [] : state.view.findings[bar.finding].more;
  return [make("h2", bar.name), make("p", words.filter(Boolean).join("\n")), list([...why, ...(bar.span?.more ?? [])]), ...buttons];
}

/** @type {unknown[]} */
let shown = [];

followers.push(() => {
  const { selected, highlight, marked } = state;
  const subject = [selected, highlight, selected?.group.open];
  if (subject.every((part, index) => index in shown && part === shown[index])) return;
  shown = subject;
  const parts = highlight ? ofHighlight(highlight, [...(marked ?? [])]) : selected ? ofBar(selected) : null;
  element("panel").replaceChildren(...(parts ?? [make("p", "Select a bar, a finding or a row of the table to read about it here.")]));
});
