// Questions and passing messages.

import {button, byId, html} from "./dom.js";

let fading;

/** A refusal stays until the next edit, and other messages fade. */
export function tell(message, kind = "note") {
  clearTimeout(fading);
  const close = button("×", () => tell(), {"aria-label": "Dismiss"});
  byId("toast").replaceChildren(...(message ? [html("div", {class: kind}, html("span", {}, message), close)] : []));
  if (kind === "note") fading = setTimeout(() => byId("toast").replaceChildren(), 4000);
}

export const field = (label, name, attributes = {}, tag = "input") =>
  html("label", {}, label, html(tag, {name, required: true, autocomplete: "off", dir: "auto", ...attributes}));

/** Show a form. If `submit` throws, the form stays open with what was typed, and says why. */
export function ask(heading, content, action, submit) {
  const fault = html("p", {class: "fault", role: "alert"});
  const confirm = action && html("button", {class: "primary"}, action);
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      fault.textContent = error.message;
    }
    confirm.disabled = false;
  }
  const buttons = html("footer", {}, button(action ? "Cancel" : "Close", () => dialog.close()), confirm);
  const form = html("form", {onsubmit}, html("h2", {}, heading), content, fault, buttons);
  const dialog = html("dialog", {"aria-label": heading, onclose: () => dialog.remove()}, form);
  document.body.append(dialog);
  dialog.showModal();
}
