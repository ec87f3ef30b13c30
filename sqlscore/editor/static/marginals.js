// Marginal IVs need a pass over every column, so they follow an edit and never hold it up. Old ones are dimmed.

import {html} from "./dom.js";
import {fixed} from "./format.js";
import {request} from "./server.js";

const PAUSE = 250;
let known = new Map(), knownAt, timer;

export const marginalOf = name => known.get(name);

export const marginalCell = (tag, name) => html(tag, {class: "n marginal", "data-column": name}, fixed(marginalOf(name), 3));

/** The figures change in place, so nothing that is being dragged or typed is disturbed. */
export function followMarginals(revision) {
  clearTimeout(timer);
  document.body.classList.toggle("behind", revision !== knownAt);
  if (revision === knownAt) return;
  const own = timer = setTimeout(async () => {
    const answer = await request("marginal_ivs").catch(() => null);  // the page's pulse tells of a stopped server
    if (!answer || own !== timer) return;
    [known, knownAt] = [new Map(answer.columns), answer.revision];
    for (const cell of document.querySelectorAll(".marginal")) cell.textContent = fixed(marginalOf(cell.dataset.column), 3);
    document.body.classList.remove("behind");
  }, known.size ? PAUSE : 0);
}
