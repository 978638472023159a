// Keeps the page up to date, and sends its forms without leaving it. The pages work
// without this script, and then change only when they are loaded.

import { morph } from "./morph.js";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const main = byId("main");

/** How often a page in view is drawn again with no move, since leases and ages run on. */
const redrawEvery = 30_000;

/** Counts refreshes, so that a slow answer cannot replace a later one. */
let asked = 0;
let drawn = 0;

async function refresh() {
  const mine = ++asked;
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("main");
    if (!fresh?.dataset.events) return showConnection("Out of date. Reload to see why.");
    if (mine < drawn) return;
    drawn = mine;
    noteShifts(() => morph(main, fresh));
    document.title = page.title;
    showBadge();
    showConnection("");
  } catch {
    showConnection(notConnected);
  }
}

/** How long after a need has moved on the screen a click on it is taken for a slip. */
const slipTime = 400;

/** @type {WeakMap<Element, number>} */
const shiftedAt = new WeakMap();

/**
 * Notes the needs that a change moves, so that no click approves what slid under it.
 * @param {() => void} change
 */
function noteShifts(change) {
  const places = () => new Map(Array.from(main.querySelectorAll(".need form"), (form) => [form, form.getBoundingClientRect().top]));
  const before = places();
  change();
  for (const [form, top] of places()) {
    if (Math.abs(top - (before.get(form) ?? Number.POSITIVE_INFINITY)) > 8) shiftedAt.set(form, performance.now());
  }
}

const notConnected = "Not connected. Run “loopx dashboard”.";

/** @param {string} trouble */
function showConnection(trouble) {
  byId("connection").textContent = trouble;
}

function showBadge() {
  navigator.setAppBadge?.(Number(main.dataset.needs)).catch(() => {}); // only an installed app has one
}

/** @type {EventSource | undefined} */
let events;
let redraw = 0;

/** Listens for moves while the page is in view. A hidden page costs the server nothing. */
function listen() {
  events?.close();
  clearInterval(redraw);
  if (document.hidden || !main.dataset.events) return;
  const source = new EventSource(main.dataset.events);
  source.onmessage = (event) => (event.data === main.dataset.version ? showConnection("") : refresh());
  source.onerror = () => showConnection(notConnected);
  events = source;
  redraw = window.setInterval(() => {
    if (source.readyState === EventSource.CLOSED) listen();
    refresh();
  }, redrawEvery);
}

let toastEnds = 0;

/** @param {string} message */
function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastEnds);
  toastEnds = window.setTimeout(() => byId("toast").replaceChildren(), 4000);
}

/**
 * Shows a refusal until the next move, or until it is dismissed.
 * @param {string} message
 */
function refusal(message) {
  const dismiss = Object.assign(document.createElement("button"), { textContent: "OK" });
  dismiss.onclick = () => byId("toast").replaceChildren();
  clearTimeout(toastEnds);
  byId("toast").replaceChildren(Object.assign(document.createElement("span"), { textContent: message }), dismiss);
}

/** @type {WeakSet<HTMLFormElement>} */
const sending = new WeakSet();

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
  const fields = () => new URLSearchParams(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
  const body = fields();
  const typed = body.toString();
  if (button instanceof HTMLButtonElement && button.name) body.set(button.name, button.value);
  sending.add(form);
  try {
    const address = button?.getAttribute("formaction") ?? form.action;
    const response = await fetch(address, { method: "POST", body, headers: { Accept: "application/json" } });
    const isOutcome = response.headers.get("Content-Type") === "application/json";
    /** @type {{ok: boolean, message: string}} */
    const outcome = isOutcome ? await response.json() : { ok: false, message: await response.text() };
    if (!outcome.ok) return refusal(outcome.message);
    if (fields().toString() === typed) form.reset(); // what was typed since is not thrown away
    toast(outcome.message);
    await refresh();
  } catch {
    refusal("The dashboard did not answer. What you typed is still here.");
  } finally {
    sending.delete(form);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (!sending.has(form)) send(form, event.submitter);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") byId("toast").replaceChildren();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target instanceof HTMLTextAreaElement) {
    event.target.form?.requestSubmit();
  }
});

document.addEventListener("click", (event) => {
  const form = event.target instanceof HTMLButtonElement && event.target.form;
  const byPointer = event.detail > 0;
  if (form && byPointer && performance.now() < (shiftedAt.get(form) ?? -slipTime) + slipTime) {
    event.preventDefault();
    if (event.detail === 1) toast("The page moved just as you clicked, so nothing was done.");
  }
});

// A list grows where it stands.
document.addEventListener("click", (event) => {
  if (event.target instanceof HTMLAnchorElement && "grow" in event.target.dataset) {
    event.preventDefault();
    history.replaceState(null, "", event.target.href);
    refresh();
  }
});

document.addEventListener("visibilitychange", () => {
  listen();
  if (!document.hidden && main.dataset.events) refresh();
});

listen();
showBadge();
navigator.serviceWorker?.register("/worker.js").catch(() => {}); // the page is whole without it
