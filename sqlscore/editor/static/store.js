// The page's copy of the server's state, and the one queue through which it changes.

import {request} from "./server.js";

const POLL = 1500;

export function store(show, showStopped) {
  let state, chosen = new URLSearchParams(location.hash.slice(1)).get("column"), queue = Promise.resolve(), waiting = 0;
  let lost = false;
  const ownSteps = new Map(), stopped = error => (lost = true, showStopped(error.message));

  function inTurn(task) {
    document.body.setAttribute("aria-busy", ++waiting > 0);
    const done = queue.then(task).finally(() => document.body.setAttribute("aria-busy", --waiting > 0));
    queue = done.catch(error => error.kind === "stopped" && stopped(error));
    return done;
  }

  const query = () => chosen == null ? "" : `?${new URLSearchParams({column: chosen})}`;

  async function fetchState(path, body) {
    const asked = chosen;
    state = await request(path + query(), body);
    lost = false;
    if (chosen === asked) chosen = state.column.name;
    history.replaceState(null, "", `#${query().slice(1)}`);
    show(state, chosen);
    return state;
  }

  /** `seen` is the revision that the user was looking at. Only this tab's own steps may have come since. */
  const send = (path, body = {}, seen = state.revision) => inTurn(async () => {
    while (ownSteps.has(seen)) seen = ownSteps.get(seen);
    try {
      await fetchState(path, {...body, revision: seen});
    } catch (error) {
      if (error.kind === "stale") await fetchState("state");
      throw error;
    }
    if (state.revision !== seen) ownSteps.set(seen, state.revision);
    return state;
  });

  const refresh = () => inTurn(() => fetchState("state"));

  async function poll() {
    if (waiting || document.hidden || !state) return;
    try {
      const {revision, card_changed} = await request("pulse");
      if (!waiting && (lost || revision !== state.revision || card_changed !== state.card_changed)) await refresh();
    } catch (error) {
      stopped(error);
    }
  }
  setInterval(poll, POLL);
  document.addEventListener("visibilitychange", poll);

  return {
    send,
    refresh,
    get state() { return state; },
    choose(name) {
      chosen = name;
      return inTurn(() => state.column.name === chosen || fetchState("state"));
    },
  };
}
