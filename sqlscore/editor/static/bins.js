// The table of a column's bins.

import {ask, field} from "./dialogs.js";
import {button, html, select} from "./dom.js";
import {exact, fixed, percent, title, whole} from "./format.js";
import {chooseGroup, moveCategory} from "./groups.js";

const PLACES = [["own", "Own"], ["neutral", "Neutral"], ["worst", "Worst"], ["similar", "Most similar"]];

export function binTable(column, edit) {
  const {name, bins, samples} = column;
  let dragged;

  const chip = value => button(String(value), () => chooseGroup(column, value, edit), {
    class: "category", dir: "auto", draggable: "true", "data-key": `value ${value}`, title: "Move to another bin",
    ondragstart: event => (dragged = value, event.dataTransfer.setData("text/plain", value)),
    ondragend: () => dragged = undefined,
  });

  const dropping = bin => bin.kind !== "value" ? {} : {
    ondragover: event => dragged !== undefined && (event.preventDefault(), event.currentTarget.classList.add("over")),
    ondragleave: event => event.currentTarget.classList.remove("over"),
    ondrop(event) {
      event.preventDefault();
      event.currentTarget.classList.remove("over");
      moveCategory(column, dragged, bin, edit);
    },
  };

  function action(bin, index) {
    if (bin.kind !== (column.categorical ? "value" : "range")) return placing(bin);
    const next = bins[index + 1];
    return next?.kind === bin.kind && button("Merge ↓", () => edit("merge", {name, first: bin.rule, second: next.rule}),
      {class: "quiet", "data-key": `merge ${index}`, "aria-label": `Merge ${bin.label} with ${next.label}`});
  }

  function placing(bin) {
    const hosts = bins.filter(host => host !== bin && host.kind === (column.categorical ? "value" : "range"));
    const choices = [...PLACES, ...bin.kind === "unseen" ? [["missing", "As missing"]] : [],
      ...hosts.map(host => [host, `With ${host.label.length > 60 ? `${[...host.label].slice(0, 60).join("")}…` : host.label}`])];
    const chosen = typeof bin.placed === "number" ? bins[bin.placed] : bin.placed;
    if (!choices.some(([value]) => value === chosen)) choices.push([chosen, `With ${chosen.label}`]);
    return select(`Place ${bin.label}`, choices, chosen,
      where => edit("place", {name, value: bin.rule, where: where.rule == null ? where : {bin: where.rule}}));
  }

  const points = (bin, index) => html("td", {class: "n points"}, button(exact(bin.points), () => override(column, bin, edit), {
    class: bin.override_reason ? "quiet overridden" : "quiet", "data-key": `points ${index}`, title: "Override these points",
    "aria-label": `${bin.points} points for ${bin.label}. Override`,
  }));

  const row = (bin, index) => html("tr", dropping(bin),
    html("th", {scope: "row", class: bin.kind},
      bin.kind === "value" ? bin.values.map(chip) : bin.label,
      bin.kind === "value" && bin.label !== bin.rule && html("span", {class: "muted"}, bin.label.slice(bin.rule.length)),
      !bin.seen && html("span", {class: "status", title: "Training has too few rows here, so these applicants are referred."}, "referred"),
      bin.override_reason && html("small", {}, `Overridden from ${exact(bin.fitted_points)}: `, html("bdi", {}, bin.override_reason))),
    [whole(bin.counts.training.rows), percent(bin.counts.training.share)].map(text => html("td", {class: "n"}, text)),
    samples.map(sample => html("td", {class: "n", title: `${whole(bin.counts[sample].bads)} of ${whole(bin.counts[sample].rows)}`},
      percent(bin.counts[sample].bad_rate))),
    html("td", {class: "n"}, fixed(bin.woe, 3)),
    column.in_card && points(bin, index),
    html("td", {class: "n actions"}, action(bin, index)));

  const heading = (text, name = "n") => html("th", {scope: "col", class: name}, text);
  return html("table", {class: "bins"},
    html("thead", {},
      samples.length > 1 && html("tr", {}, html("th", {colspan: 3, class: "span"}), html("th", {colspan: samples.length, class: "span"}, "Bad rate")),
      html("tr", {}, heading("Bin", null), heading("Rows"), heading("Share"),
        samples.map(sample => heading(samples.length > 1 ? title(sample) : "Bad rate", `n ${sample}`)),
        heading("WOE"), column.in_card && heading("Points"), html("th", {"aria-label": "Merge or place"}))),
    html("tbody", {}, bins.map(row)));
}

function override({name}, bin, edit) {
  const clear = event => {
    event.target.closest("dialog").close();
    edit("clear_override", {name, bin: bin.rule});
  };
  ask("Override points", [
    html("p", {class: "muted"}, "The regression gives ", html("bdi", {}, bin.label), ` ${exact(bin.fitted_points ?? bin.points)} points. `,
      "Yours stay through every refit, and the card and its report record the reason."),
    field("Points", "points", {type: "number", step: 1, value: bin.points, onfocus: event => event.target.select()}),
    field("Reason", "reason", {value: bin.override_reason}),
    bin.override_reason && html("p", {}, button("Use the fitted points again", clear)),
  ], "Override", ({points, reason}) => edit.orThrow("override", {name, bin: bin.rule, points: Number(points), reason}));
}
