// Text from the trace reaches the page only as text nodes, and through fillText.

/** @type {(id: string) => HTMLElement} */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
export const input = (id) => /** @type {HTMLInputElement} */ (element(id));

/** @type {(tag: string, ...children: (string | Node)[]) => HTMLElement} */
export function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @type {(onclick: () => void, ...children: (string | Node)[]) => HTMLElement} */
export const button = (onclick, ...children) => Object.assign(make("button", ...children), { onclick });
