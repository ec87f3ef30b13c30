// The controls above the table: typed cuts, special values, the trend and automatic binning.

import {ask, field, tell} from "./dialogs.js";
import {button, html, select} from "./dom.js";
import {title, typedNumber} from "./format.js";

const TRENDS = ["auto", "monotone", "rising", "falling", "peak", "valley"];
const METHODS = ["smoothed", "optimal", "equal_frequency", "equal_width", "chi_merge"];

export function tools(column, edit) {
  const {name, settings} = column, trends = TRENDS.map(trend => [trend, title(trend)]);
  return html("div", {class: "tools"},
    !column.categorical && [
      html("label", {class: "cuts"}, "Cuts", cutsInput(column, edit)),
      html("label", {}, "Trend", select("Trend", trends, settings.trend ?? "auto", trend => edit("set_trend", {name, trend}))),
      button("Special values…", () => special(column, edit), {"data-key": "special"}),
    ],
    button("Bin again…", () => rebin(column, edit), {"data-key": "rebin"}));
}

/** A comma parts numbers, but between digits, as in 25,000 or 0,5, it might not. */
function typedCuts(text) {
  const doubtful = text.match(/\S*\d,\d\S*/);
  if (doubtful) throw new Error(`${doubtful[0]} could be one number or several. Put a space after each cut, and write decimals with a point.`);
  return text.split(/[\s,;，、]+/).filter(Boolean).map(word => {
    if (typedNumber(word) == null) throw new Error(`${word} is not a number.`);
    return typedNumber(word);
  }).sort((a, b) => a - b);
}

function cutsInput({name, cuts}, edit) {
  function onkeydown({key, target, isComposing}) {
    if (key === "Escape") {
      target.value = target.defaultValue;
      target.closest("main").focus();
    }
    if (key !== "Enter" || isComposing || target.value === target.defaultValue) return;
    try {
      edit("set_cuts", {name, cuts: typedCuts(target.value)});
    } catch (error) {
      tell(error.message, "refusal");
    }
  }
  return html("input", {
    id: "cuts", "data-key": "cuts", value: cuts.join(", "), placeholder: "25, 40, 62", autocomplete: "off", onkeydown,
    title: "Enter applies the cuts, and Escape puts them back",
  });
}

function special({name, bins, settings}, edit) {
  const now = bins.filter(bin => bin.kind === "value").flatMap(bin => bin.values);
  function submit({values}) {
    const typed = values.split("\n").map(line => line.trim()).filter(Boolean).map(line => typedNumber(line) ?? line);
    // Values that stay keep their shared bins and labels.
    const kept = (settings.special ?? []).map(each => Array.isArray(each) ? {values: each} : each.values ? each : {values: [each]})
      .map(bin => ({...bin, values: bin.values.filter(value => typed.includes(value))})).filter(bin => bin.values.length);
    const added = typed.filter(value => !kept.some(bin => bin.values.includes(value)));
    return edit.orThrow("set_special", {name, special: [...kept, ...added]});
  }
  const input = field("Values, one to a line", "values", {rows: 4, required: false, placeholder: "-9"}, "textarea");
  input.lastChild.value = now.join("\n");
  ask("Special values", [html("p", {class: "muted"}, "Codes such as −9 are binned apart from the ranges."), input], "Apply", submit);
}

function rebin({name, settings, categorical}, edit) {
  const methods = [["", "As it is set"], ...METHODS.map(method => [method, title(method)])];
  ask("Bin again", [
    html("p", {class: "muted"}, `This replaces the ${categorical ? "groups" : "cuts"} of `, html("bdi", {}, name), ". Other columns keep their bins."),
    html("label", {}, "Method", select("Method", methods, settings.binning ?? "", () => {}, {name: "binning"})),
    field("Most bins", "most", {type: "number", min: 2, step: 1, required: false, value: settings.max_bins, placeholder: "As it is set"}),
  ], "Bin again", ({binning, most}) => edit.orThrow("rebin", {name, binning: binning || null, max_bins: most ? Number(most) : null}));
}
