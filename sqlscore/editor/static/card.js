// The whole card: its figures beside the saved ones, its warnings, and the edits so far.

import {button, byId, html, redraw} from "./dom.js";
import {fixed, plural, signed, title} from "./format.js";

function figure(name, digits, now, saved) {
  const change = now == null || saved == null ? 0 : Number(now.toFixed(digits)) - Number(saved.toFixed(digits));
  return html("div", {"data-figure": name},
    html("span", {class: "muted"}, `${name} `), html("b", {}, fixed(now, digits)),
    html("small", {class: "muted"}, `saved ${fixed(saved, digits)}`),
    html("small", {class: change > 0 ? "better" : change < 0 ? "worse" : "muted"}, change ? signed(change, digits) : saved == null ? "–" : "no change"));
}

export function showFigures({samples, saved, columns, warnings}) {
  const before = name => saved.samples.find(each => each.sample === name);
  const features = plural(columns.filter(column => column.in_card).length, "feature");
  redraw(byId("figures"), html("h3", {}, `The card · ${features}`), samples.map(({sample: name, ...now}) =>
    html("div", {class: "sample", "data-sample": name},
      html("h4", {}, title(name), html("span", {class: "muted"}, plural(now.rows, "row"))),
      figure("AUC", 4, now.auc, before(name)?.auc), figure("KS", 4, now.ks, before(name)?.ks))));
  const open = byId("remarks").querySelector("details")?.open ?? false;
  redraw(byId("remarks"), warnings.length > 0 && html("details", {open},
    html("summary", {}, plural(warnings.length, "warning")), html("ul", {}, warnings.map(text => html("li", {}, text)))));
}

/** The latest edit is on top. A click undoes or redoes up to an edit. */
export function showHistory({history, undone, saved_position}, goTo) {
  const position = history.length;
  const rows = ["Opened the card", ...history, ...undone].map((text, index) => html("li", {}, button(
    [text, index === saved_position && html("span", {class: "status"}, "saved")], () => index !== position && goTo(index),
    {"aria-current": index === position, class: index > position ? "undone" : null, "data-key": index},
  )));
  redraw(byId("history"), html("h3", {}, "History"), html("ol", {reversed: true}, rows.reverse()));
}
