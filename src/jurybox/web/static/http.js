// Requests to the server. A failure has a message that can be shown, and a status if the server gave one.

export class Failure extends Error {
  constructor(message, status = 0, version = null) {
    super(message);
    Object.assign(this, { status, version });
  }
}

export async function request(url, options = {}) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new Failure("Jurybox cannot be reached. Is it still running?");
  }
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const reply = isJson ? JSON.parse(text) : text;
  if (!response.ok) throw new Failure(reply.error ?? `The server replied ${response.status}.`, response.status, reply.version);
  return reply;
}

export async function fragment(url, options) {
  const template = document.createElement("template");
  template.innerHTML = await request(url, options);
  return document.adoptNode(template.content.firstElementChild);
}

export function withCode(message) {
  const code = (text) => Object.assign(document.createElement("code"), { textContent: text });
  return message.split("`").map((text, at) => (at % 2 ? code(text) : text));
}

export function alertOf(message) {
  const alert = Object.assign(document.createElement("p"), { className: "alert text", role: "alert" });
  alert.append(...withCode(message));
  return alert;
}
