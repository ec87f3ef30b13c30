// The chart: each bin's bad rate over its fine classes, with their rows below.

import {html, svg} from "./dom.js";
import {exact, fixed, percent, plural, title} from "./format.js";
import {categoryControls, cutControls} from "./gestures.js";
import {fitted, layOut, textWidth, ticks} from "./layout.js";

const LEFT = 44, CAP = 24, VOLUME = 40, AXIS = 34;

export function chart(column, width, edit) {
  const height = Math.max(220, Math.min(400, innerHeight * .36));
  const frame = {top: CAP, floor: height - AXIS - VOLUME - 8, bottom: height - AXIS};
  const layout = layOut(column, LEFT, width - 2), samples = column.samples;
  const readout = html("p", {class: "readout", "aria-live": "polite"});
  const hint = !column.categorical
    ? "Click to split a bin, drag a cut to move it, and click × to merge."
    : "Drag a category to another group, or click it to choose one.";
  const describe = slot => readout.replaceChildren(...slot ? reading(slot) : [hint]);
  const picture = svg("svg", {width, height, role: "group", "aria-label": `Bad rates of ${column.name}`},
    svg("g", {class: "marks"}, bands(layout, frame), rates(column, layout, frame, width), volumes(layout, frame)));
  picture.append(...(column.categorical ? categoryControls : cutControls)({column, layout, frame, picture, edit, describe}));
  picture.addEventListener("pointerleave", () => describe());
  describe();
  const legend = html("p", {class: "legend"}, html("span", {}, "Bad rate:"),
    samples.map(name => html("span", {}, html("i", {class: name}), title(name))),
    html("span", {}, html("i", {class: "fine"}), "Fine class"), html("span", {}, html("i", {class: "overall"}), "Average"));
  return [legend, picture, readout];
}

function reading(slot) {
  const rates = Object.entries(slot.counts).map(([name, counts]) => `${title(name).toLowerCase()} ${percent(counts.bad_rate)}`);
  const {rows, bads} = slot.counts.training;
  return [html("b", {}, html("bdi", {}, slot.label)), ` · ${plural(rows, "row")}, ${plural(bads, "bad")} · ${rates.join(", ")}`];
}

function bands({spans}, {top, bottom}) {
  return spans.map(({bin, left, right}, index) => {
    const points = bin.points == null ? fixed(bin.woe, 2) : exact(bin.points), width = right - left;
    return [
      svg("rect", {class: index % 2 ? "band odd" : "band", x: left, y: top, width, height: bottom - top}),
      svg("rect", {class: "cap", x: left + .5, y: 0, width: Math.max(0, width - 1), height: top - 2, rx: 3}),
      textWidth(points) + 4 < width && svg("text", {class: "cap-text", x: (left + right) / 2, y: 15.5, "text-anchor": "middle"}, points),
    ];
  });
}

/** A few rows can have any bad rate, so only bins and classes of some size set the scale. The rest sit on its edge. */
function rates(column, {slots, spans}, {top, floor}, width) {
  const total = key => column.bins.reduce((sum, bin) => sum + bin.counts.training[key], 0), rows = total("rows");
  const sizeable = [...spans.flatMap(span => Object.values(span.bin.counts)), ...slots.map(slot => slot.counts.training)]
    .filter(counts => counts.rows >= rows / 200);
  const marks = ticks(Math.max(0, ...[...sizeable, ...spans.map(span => span.bin.counts.training)].map(counts => counts.bad_rate)));
  const most = marks.at(-1), y = rate => floor - Math.min(rate / most, 1.03) * (floor - top - 14);
  const across = (rate, name) => svg("line", {class: name, x1: LEFT, x2: width, y1: y(rate), y2: y(rate)});
  const dot = ({counts: {training}, left, right}) => training.rows > 0 && svg("circle", {
    class: training.bad_rate > most ? "dot beyond" : "dot", cx: (left + right) / 2, cy: y(training.bad_rate),
    r: Math.min(6, 1.8 + 9 * Math.sqrt(training.rows / rows)),
  });
  const step = ({bin, left, right}) => Object.entries(bin.counts).reverse().map(([name, counts]) => counts.rows > 0
    && svg("line", {class: `rate ${name}`, x1: left, x2: right, y1: y(counts.bad_rate), y2: y(counts.bad_rate)}));
  const digits = Math.max(0, -Math.floor(Math.log10(marks[1] * 100)));
  return [
    marks.map(mark => [across(mark, "grid"), caption(percent(mark, digits), y(mark) + 4)]),
    caption(column.in_card ? "Points" : "WOE", 15.5), across(total("bads") / rows, "average"), slots.map(dot), spans.map(step),
  ];
}

const caption = (text, y) => svg("text", {x: LEFT - 6, y, "text-anchor": "end"}, text);

function volumes({slots}, {bottom}) {
  const most = Math.max(...slots.map(slot => slot.counts.training.rows));
  return [caption("Rows", bottom - 4), slots.map(({counts: {training}, left, right, kind, label}) => {
    const height = training.rows && Math.max(1, VOLUME * training.rows / most), pad = Math.min(6, (right - left) / 8);
    return [
      svg("rect", {class: "volume", x: left + pad, width: right - left - 2 * pad, y: bottom - height, height}),
      kind !== "range" && svg("text", {x: (left + right) / 2, y: bottom + 16, "text-anchor": "middle"},
        fitted(kind === "value" ? label : kind, right - left - 2)),
    ];
  })];
}
