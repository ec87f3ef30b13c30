// What the pointer and the keyboard do on the chart.

import {svg} from "./dom.js";
import {exact} from "./format.js";
import {chooseGroup, moveCategory} from "./groups.js";
import {nearest, textWidth} from "./layout.js";

const STEPS = {ArrowLeft: -1, ArrowRight: 1};

const along = (picture, event) => event.clientX - picture.getBoundingClientRect().left;
const box = ({left, right}, {top, bottom}) => ({x: left, width: right - left, y: top, height: bottom - top});
const place = (element, attributes) => Object.entries(attributes).forEach(pair => element.setAttribute(...pair));
const stepOf = event => (STEPS[event.key] ?? 0) * (event.shiftKey ? 5 : 1);
const clamped = (items, index) => items[Math.max(0, Math.min(items.length - 1, index))];

/** Follow a press until it is released. `drop` gets null if the pointer hardly moved, and Escape cancels. */
function drag(press, picture, {move, drop, end}) {
  if (press.button) return;
  const listening = new AbortController(), on = (name, act) => addEventListener(name, act, {signal: listening.signal});
  const stop = () => (listening.abort(), end());
  let moved = false;
  press.target.setPointerCapture(press.pointerId);
  on("pointermove", event => (moved ||= Math.abs(event.clientX - press.clientX) > 3) && move(along(picture, event)));
  on("pointerup", event => {
    const x = moved ? along(picture, event) : null;
    stop();
    drop(x);
  });
  on("pointercancel", stop);
  on("keydown", event => event.key === "Escape" && stop());
}

export function cutControls({column, layout: {slots, edges}, frame, picture, edit, describe}) {
  const {name, cuts} = column, ghost = svg("g", {class: "ghost"});
  const show = edge => ghost.replaceChildren(...edge ? [
    svg("line", {x1: edge.x, x2: edge.x, y1: frame.top, y2: frame.bottom}),
    svg("text", {x: edge.x - 6, y: frame.floor + 6, "text-anchor": "end"}, exact(edge.value)),
  ] : []);
  const split = edge => edge && edit("split", {name, at: edge.value});

  // A click cuts at the nearest edge of a fine class within the bin under the pointer.
  function edgeNear(slot, x) {
    const inner = slots.filter(each => each.bin === slot.bin && each.kind === "range").slice(1);
    return inner.length ? nearest(inner.map(each => ({value: each.lower, x: each.left})), x) : null;
  }
  const targets = slots.map(slot => svg("rect", {
    class: edgeNear(slot, 0) ? "target splits" : "target", ...box(slot, frame), "data-lower": slot.lower,
    onpointermove: event => (describe(slot), show(edgeNear(slot, along(picture, event)))),
    onpointerleave: () => show(),
    onclick: event => split(edgeNear(slot, along(picture, event))),
  }));

  let at = slots[0];
  const cursor = svg("rect", {
    class: "cursor", ...box(at, frame), tabindex: 0, role: "application", "data-key": "classes",
    "aria-label": "Fine classes. The arrow keys choose one, and Enter starts a bin there.",
    onfocus: () => describe(at),
    onkeydown(event) {
      if (event.key === "Enter") split(edges.find(edge => edge.value === at.lower && !cuts.includes(edge.value)));
      if (!stepOf(event)) return;
      event.preventDefault();
      at = clamped(slots, slots.indexOf(at) + stepOf(event));
      place(cursor, box(at, frame));
      describe(at);
    },
  });

  const end = slots.findLast(slot => slot.kind === "range").right;
  const written = [0, 0];  // how far each of the two lines of labels is filled
  function handle(value, index) {
    const free = edges.filter(edge => edge.value > (cuts[index - 1] ?? -Infinity) && edge.value < (cuts[index + 1] ?? Infinity));
    const own = free.find(edge => edge.value >= value);
    if (!own) return null;
    const moveTo = edge => edge !== own && edit("move_cut", {name, cut: value, to: edge.value});
    const merge = () => edit("merge", {name, first: column.bins[index].rule, second: column.bins[index + 1].rule});
    const {x} = own, half = textWidth(exact(value)) / 2 + 2, centre = Math.min(x, end - half);
    const line = written.findIndex(filled => centre - half > filled);
    if (line >= 0) written[line] = centre + half;
    const grip = svg("g", {
      class: "cut", tabindex: 0, role: "slider", "aria-label": `Cut ${index + 1}`, "aria-valuenow": value, "data-key": `cut ${index}`,
      onpointerdown: press => drag(press, picture, {
        move: to => show(nearest(free, to)), drop: to => to != null && moveTo(nearest(free, to)), end: show,
      }),
      onkeydown(event) {
        if (document.body.ariaBusy === "true") return;  // a held key would name a cut that has moved on
        if (stepOf(event)) moveTo(clamped(free, free.indexOf(own) + stepOf(event)));
        else if (event.key === "Delete" || event.key === "Backspace") merge();
        else return;
        event.preventDefault();
      },
    },
    svg("title", {}, `Cut at ${exact(value)}`),
    svg("rect", {class: "target", ...box({left: x - 4, right: x + 4}, frame)}),
    svg("line", {x1: x, x2: x, y1: frame.top, y2: frame.bottom + 3}),
    svg("rect", {class: "grip", x: x - 3.5, y: frame.floor + 14, width: 7, height: 18, rx: 3}),
    line >= 0 && svg("text", {x: centre, y: frame.bottom + 16 + 13 * line, "text-anchor": "middle"}, exact(value)));
    const cross = svg("g", {class: "merge", transform: `translate(${x} ${frame.top + 3})`, onclick: merge, "data-cut": value},
      svg("title", {}, `Merge the bins on either side of ${exact(value)}`),
      svg("circle", {r: 6.5}), svg("path", {d: "M-2.5-2.5l5 5m0-5l-5 5"}));
    return svg("g", {}, grip, cross);
  }
  return [...targets, cursor, ...cuts.map(handle).filter(Boolean), ghost];
}

export function categoryControls({column, layout: {slots, spans}, frame, picture, edit, describe}) {
  const mark = svg("rect", {class: "drop"});
  const groupAt = x => spans.find(span => span.bin.kind === "value" && span.left <= x && x < span.right);
  const show = span => place(mark, span ? box(span, frame) : {width: 0});
  const press = slot => event => slot.kind === "value" && drag(event, picture, {
    move: x => show(groupAt(x)),
    drop: x => x == null ? chooseGroup(column, slot.values[0], edit) : groupAt(x) && moveCategory(column, slot.values[0], groupAt(x).bin, edit),
    end: show,
  });
  return [mark, ...slots.map(slot => svg("rect", {
    class: slot.kind === "value" ? "target moves" : "target", ...box(slot, frame),
    onpointerenter: () => describe(slot), onpointerdown: press(slot),
  }))];
}
