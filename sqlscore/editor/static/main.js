// Joins the parts of the page to the store.

import {showFigures, showHistory} from "./card.js";
import {showChart, showColumn} from "./column.js";
import {columnList} from "./columns.js";
import {ask, field, tell} from "./dialogs.js";
import {button, byId, html, redraw} from "./dom.js";
import {listenToKeys, showKeys} from "./keys.js";
import {followMarginals} from "./marginals.js";
import {store} from "./store.js";

const bench = store(show, message => redraw(byId("banner"), html("p", {}, message)));
const list = columnList(choose);
const refuse = error => void tell(error.message, "refusal");

function choose(name) {
  list.mark(name);
  bench.choose(name).catch(refuse);
}

/** Make edits to the card as it is drawn now. `edit` shows a refusal itself, and `edit.orThrow` leaves it to a form. */
function editor({revision}) {
  const orThrow = (action, given = {}) => bench.send("edit", {action, arguments: given}, revision).then(() => tell());
  return Object.assign((...step) => orThrow(...step).catch(refuse), {orThrow});
}

function show(state, chosen) {
  document.title = `${state.unsaved ? "• " : ""}${state.file} · sqlscore`;
  byId("file").textContent = state.file;
  Object.assign(byId("saved"), {textContent: state.unsaved ? "Not saved" : "Saved", className: state.unsaved ? "unsaved" : ""});
  byId("undo").disabled = !state.history.length;
  byId("redo").disabled = !state.undone.length;
  byId("save").disabled = false;
  redraw(byId("banner"), state.notes.map(note => html("p", {}, note)), state.card_changed && html("p", {},
    `${state.file} has changed on disk since it was opened here. `, button("Open it again…", reopen)));
  list.show(state.columns);
  list.mark(chosen);
  showColumn(state.column, editor(state));
  followMarginals(state.revision);
  showFigures(state);
  showHistory(state, position => editor(state)("go_to", {position}));
}

async function save() {
  const saved = state => tell(state.message);
  try {
    saved(await bench.send("save"));
  } catch (error) {
    if (error.kind !== "changed") return refuse(error);
    const {revision} = bench.state;
    ask("Replace what is on disk?", [html("p", {}, error.message), html("p", {class: "muted"}, "A copy of what is replaced is kept beside it.")],
      "Replace", () => bench.send("save", {replace: true}, revision).then(saved));
  }
}

function reopen() {
  const {file, revision, unsaved} = bench.state;
  const text = `The editor starts again from the file as it is now.${unsaved ? " The unsaved edits are lost." : ""}`;
  ask(`Open ${file} again?`, html("p", {}, text), "Open", () => bench.send("reopen", {}, revision));
}

function addFormula() {
  const edit = editor(bench.state);
  ask("Add a formula", [
    field("Name", "name", {placeholder: "loan_to_income"}),
    field("Formula, in SQL", "formula", {rows: 3, spellcheck: "false", dir: "ltr", placeholder: "amount / income"}, "textarea"),
  ], "Add", ({name, formula}) => edit.orThrow("add_formula", {name: name.trim(), formula}).then(() => choose(name.trim())));
}

const step = action => () => editor(bench.state)(action);
const commands = {undo: step("undo"), redo: step("redo"), save, formula: addFormula, keys: showKeys};
for (const [id, command] of Object.entries(commands)) byId(id).addEventListener("click", command);
listenToKeys(list);
addEventListener("resize", () => bench.state && showChart(bench.state.column, editor(bench.state)));
bench.refresh().catch(refuse);
