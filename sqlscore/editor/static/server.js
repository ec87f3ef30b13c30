// Requests. Their paths are relative, so each carries the token of the page's address.

export class Refusal extends Error {
  constructor(message, kind) {
    super(message);
    this.kind = kind;
  }
}

export async function request(path, body) {
  const post = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  let response, answer;
  try {
    response = await fetch(path, post);
    answer = await response.json();
  } catch {
    throw new Refusal("The editor has stopped. Run the same command again, and it restores your unsaved edits.", "stopped");
  }
  if (!response.ok) throw new Refusal(answer.error, response.status === 403 ? "stopped" : answer.kind);
  return answer;
}
