// Building elements. Text only ever becomes a text node, so a name in the data cannot become markup.

export const byId = id => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = children => children.flat(Infinity).filter(child => child != null && child !== false);

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A column's name, which wraps between its words. */
export const named = (name, attributes = {}) => html("bdi", attributes, name.split(/(?<=[_.])/).map(part => [part, html("wbr")]));

export const button = (text, onclick, attributes = {}) => html("button", {type: "button", onclick, ...attributes}, text);

/** Replace an element's content. The focus returns to the control that has the same `data-key`. */
export function redraw(element, ...children) {
  const focused = element.contains(document.activeElement), key = document.activeElement?.dataset.key;
  element.replaceChildren(...present(children));
  if (focused) (element.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`) ?? element).focus({preventScroll: true});
}

export function select(label, choices, chosen, onchange, attributes = {}) {
  const options = choices.map(([value, text]) => html("option", {value, selected: value === chosen}, text));
  const changed = event => onchange(choices[event.target.selectedIndex][0]);
  return html("select", {"aria-label": label, "data-key": label, onchange: changed, ...attributes}, options);
}
