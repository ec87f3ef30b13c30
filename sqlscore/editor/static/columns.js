// The list of all columns.

import {button, byId, html, named, redraw} from "./dom.js";
import {fixed} from "./format.js";
import {marginalCell, marginalOf} from "./marginals.js";

const FILTERS = {All: () => true, In: column => column.in_card, Out: column => !column.in_card, Findings: column => column.findings.length};
const falling = figure => (a, b) => (figure(b) ?? -1) - (figure(a) ?? -1);
const ORDERS = {
  Column: (a, b) => a.name.localeCompare(b.name, undefined, {numeric: true}),
  IV: falling(column => column.iv),
  Marginal: falling(column => marginalOf(column.name)),
};

const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export function columnList(choose) {
  const list = byId("columns"), search = byId("search");
  let columns = [], shown = [], chosen, filter = "All", order = "IV", ranks = new Map();

  function draw() {
    const words = folded(search.value).split(/\s+/);
    const found = columns.filter(column => words.every(word => folded(column.name).includes(word)));
    shown = found.filter(FILTERS[filter]).sort((a, b) => ranks.get(a.name) - ranks.get(b.name));
    const toggle = (name, text, on, act) => button(text, () => (act(), draw()), {"aria-pressed": on, "data-key": name});
    redraw(byId("filters"), Object.entries(FILTERS).map(([name, test]) =>
      toggle(name, `${name} ${found.filter(test).length}`, name === filter, () => filter = name)));
    redraw(byId("orders"), Object.keys(ORDERS).map(name => toggle(name, name, name === order, () => (order = name, rank()))));
    list.replaceChildren(...shown.length ? shown.map(row) : [html("li", {class: "none"}, "No column matches.")]);
    mark(chosen);
  }

  // Rows keep their places through edits, so the one under the pointer does not jump away.
  const rank = () => ranks = new Map(columns.toSorted(ORDERS[order]).map((column, index) => [column.name, index]));

  function row(column, index) {
    const note = (column.findings[0]?.replace(`${column.name} `, "") ?? (column.in_card ? null : column.rationale))?.replace(/^(it )?(is )?/, "");
    return html("li", {
      id: `column-${index}`, role: "option", class: column.in_card ? "in" : "out", onclick: () => choose(column.name),
      "aria-description": column.in_card ? "in the card" : "out of the card",
    },
    named(column.name, {class: "name"}),
    html("span", {class: "n"}, fixed(column.iv, 3)), marginalCell("span", column.name),
    note && html("small", {class: column.in_card ? "flag" : null, title: note}, note));
  }

  function mark(name) {
    chosen = name;
    const index = shown.findIndex(column => column.name === name);
    shown.forEach((_, each) => list.children[each].setAttribute("aria-selected", each === index));
    list.setAttribute("aria-activedescendant", `column-${index}`);
    return list.children[index];
  }

  function step(by) {
    const index = shown.findIndex(column => column.name === chosen) + by;
    if (shown.length) choose(shown[Math.max(0, Math.min(shown.length - 1, index))].name);
  }

  function onkeydown(event) {
    const by = {ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, ...event.target === list && {Home: -Infinity, End: Infinity}}[event.key];
    if (event.isComposing || !(by || event.key === "Enter")) return;
    event.preventDefault();
    step(by ?? 0);
    if (!by && shown.length) byId("column").focus();
  }

  search.addEventListener("input", draw);
  for (const element of [list, search]) element.addEventListener("keydown", onkeydown);
  return {
    step,
    mark: name => mark(name)?.scrollIntoView({block: "nearest"}),
    show(all) {
      columns = all;
      if (all.some(column => !ranks.has(column.name))) rank();
      draw();
    },
  };
}
