// Keyboard shortcuts. Each works a control that the pointer can reach too.

import {ask} from "./dialogs.js";
import {byId, html} from "./dom.js";

const HELP = [
  ["/", "Search the columns"],
  ["J K", "Next and previous column"],
  ["I", "Add the column to the card, or drop it"],
  ["C", "Type the cuts"],
  ["← →", "On the chart: choose a fine class, or move a cut. Shift takes five steps"],
  ["Enter", "On a fine class: start a bin there"],
  ["Delete", "On a cut: merge its two bins"],
  ["F", "Add a formula"],
  ["Ctrl+Z", "Undo. With Shift, redo"],
  ["Ctrl+S", "Save"],
];

export const showKeys = () => ask("Keyboard shortcuts", html("table", {}, HELP.map(([keys, meaning]) =>
  html("tr", {}, html("td", {class: "n"}, keys.split(" ").map(key => [" ", html("kbd", {}, key)])), html("td", {}, meaning)))));

export function listenToKeys(list) {
  const click = id => () => byId(id)?.click(), focus = id => () => (byId(id)?.focus(), byId(id)?.select());
  const plain = {
    "/": focus("search"), c: focus("cuts"), j: () => list.step(1), k: () => list.step(-1),
    i: click("membership"), f: click("formula"), "?": click("keys"),
  };
  addEventListener("keydown", event => {
    const key = event.key.toLowerCase(), control = event.ctrlKey || event.metaKey, {target} = event;
    if (document.querySelector("dialog") || event.altKey) return;
    const typing = target.matches("input") && target.value !== target.defaultValue;
    const held = {s: click("save"), ...!typing && {z: click(event.shiftKey ? "redo" : "undo"), y: click("redo")}};
    const command = control ? held[key] : !target.matches("input, select") && plain[key];
    if (!command) return;
    event.preventDefault();
    command();
  });
}
