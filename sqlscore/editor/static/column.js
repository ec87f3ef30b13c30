// The chosen column.

import {binTable} from "./bins.js";
import {chart} from "./chart.js";
import {button, byId, html, named, redraw} from "./dom.js";
import {fixed, plural} from "./format.js";
import {marginalCell} from "./marginals.js";
import {tools} from "./tools.js";

let shown;

export function showColumn(column, edit) {
  const {name, in_card, findings, rationale} = column, main = byId("column"), focused = document.activeElement;
  const fact = (label, value) => value != null && html("span", {}, `${label} `, html("b", {}, value));
  const content = [
    html("header", {},
      html("h2", {}, named(name)),
      html("span", {class: in_card ? "status in" : "status"}, in_card ? "In the card" : "Not in the card"),
      button(in_card ? "Drop" : "Add to the card", () => edit(in_card ? "drop" : "add", {name}),
        {id: "membership", "data-key": "membership", class: in_card || !column.bins ? null : "primary"})),
    column.bins && html("p", {class: "facts"},
      fact("IV", fixed(column.iv, 3)), html("span", {}, "Marginal IV ", marginalCell("b", name)),
      !column.categorical && fact("Bad rate", column.trend),
      html("span", {}, plural(column.bins.filter(bin => bin.counts.training.rows).length, "bin")),
      findings.length > 0 && button(plural(findings.length, "finding"), () => byId("findings").scrollIntoView(),
        {class: "status warning", title: findings.join("\n")}),
      column.formula && html("code", {}, column.formula)),
    column.bins ? [html("div", {id: "chart"}), tools(column, edit), binTable(column, edit)]
      : html("p", {class: "empty"}, "This column was not binned."),
    // Findings come last, so that the chart stays under the pointer as they come and go.
    html("div", {id: "findings"}, findings.map(text => html("p", {class: "finding"}, text)),
      rationale && !findings.includes(`${name}${rationale.slice("it".length)}.`)
        && html("p", {class: "finding reason"}, in_card ? rationale : `Left out: ${rationale}`)),
  ];
  const hadFocus = main.contains(focused), {scrollTop} = main;
  redraw(main, content);
  showChart(column, edit);
  if (hadFocus) main.querySelector(`#chart [data-key="${CSS.escape(focused.dataset.key)}"]`)?.focus({preventScroll: true});
  main.scrollTop = name === shown ? scrollTop : 0;
  shown = name;
}

export function showChart(column, edit) {
  const holder = byId("chart");
  if (holder) redraw(holder, chart(column, holder.clientWidth, edit));
}
