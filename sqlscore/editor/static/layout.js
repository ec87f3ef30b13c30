// Where each fine class, bin and cut lies along the chart.

const GAP = 10;

/** Ranges lie in their order and categories by bin, the safest first. The other bins stand apart on the right. */
export function layOut(column, left, right) {
  const ordinary = column.categorical ? "value" : "range";
  const risk = fine => column.categorical ? fine.counts.training.bad_rate ?? 0 : 0;
  const shown = column.fine_classes.filter(fine => fine.kind === "range" || Object.values(fine.counts).some(each => each.rows));
  const slots = shown.map(fine => ({...fine})).sort((a, b) => a.bin - b.bin || risk(a) - risk(b));
  const [main, apart] = [true, false].map(wanted => slots.filter(slot => (slot.kind === ordinary) === wanted));
  const room = right - left - (apart.length ? GAP : 0);
  const side = Math.min(Math.max(room / slots.length, 54), main.length ? room / 3 / apart.length : room);
  let x = left;
  for (const slot of main) Object.assign(slot, {left: x, right: x += (room - side * apart.length) / main.length});
  x += GAP;
  for (const slot of apart) Object.assign(slot, {left: x, right: x += side});
  const spans = [...new Set(slots.map(slot => slot.bin))].map(index => {
    const own = slots.filter(slot => slot.bin === index);
    return {index, bin: column.bins[index], left: own[0].left, right: own.at(-1).right};
  });
  const edges = column.categorical ? [] : main.slice(1).map(slot => ({value: slot.lower, x: slot.left}));
  return {slots: [...main, ...apart], spans, edges};
}

export const nearest = (edges, x) => edges.reduce((best, edge) => Math.abs(edge.x - x) < Math.abs(best.x - x) ? edge : best);

/** Round ticks from 0 to at least `most`. */
export function ticks(most) {
  const step = [.0001, .0002, .0005, .001, .002, .005, .01, .02, .05, .1, .2].find(each => most / each <= 5) ?? .2;
  return Array.from({length: Math.max(1, Math.ceil(most / step - 1e-9)) + 1}, (_, index) => index * step);
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 11.5px ${getComputedStyle(document.body).fontFamily}`;

export const textWidth = text => ruler.measureText(text).width;

/** Shorten a text to a width, or to nothing if too little would remain. */
export function fitted(text, width) {
  if (textWidth(text) <= width) return text;
  const letters = [...text].slice(0, 80);
  while (letters.length > 2 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return letters.length > 2 ? `${letters.join("")}…` : "";
}
