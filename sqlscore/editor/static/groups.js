// Moving a category, or a special value, to another bin.

import {ask} from "./dialogs.js";
import {html} from "./dom.js";

export function moveCategory(column, value, bin, edit) {
  if (!bin.values.includes(value)) edit("group", {name: column.name, values: [value], into: bin.rule});
}

export function chooseGroup(column, value, edit) {
  const own = column.bins.find(bin => bin.values.includes(value));
  const others = column.bins.filter(bin => bin.kind === "value" && bin !== own);
  const hosts = [...others, ...own.values.length > 1 ? [{label: "A new bin of its own", rule: null}] : []];
  const choices = hosts.map((bin, index) => html("label", {class: "choice"},
    html("input", {type: "radio", name: "host", value: index, checked: index === 0}), html("bdi", {}, bin.label)));
  if (!hosts.length) return ask(`Move ${value}`, html("p", {}, "It is the only value, so there is no other bin for it."));
  ask(`Move ${value} to`, html("div", {class: "choices"}, choices), "Move",
    ({host}) => edit.orThrow("group", {name: column.name, values: [value], into: hosts[host].rule}));
}
