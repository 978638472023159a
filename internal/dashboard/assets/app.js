// Keeps the page up to date, and sends its forms without leaving it. The pages work
// without this script, and then change only when they are loaded.

import { morph } from "./morph.js";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const main = byId("main");

/** How often a page in view is drawn again with no move, since leases and ages run on. */
const redrawEvery = 30_000;

/** The refresh that is under way or last asked for, and whether that has yet to begin. */
let refreshing = Promise.resolve();
let queued = false;

/** Draws the page again. One refresh runs at a time, however fast an agent acts. */
function refresh() {
  if (!queued) refreshing = refreshing.then(redrawNow);
  queued = true;
  return refreshing;
}

async function redrawNow() {
  queued = false;
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("main");
    if (!fresh?.dataset.events) return showConnection("Out of date. Reload to see why.");
    noteShifts(() => morph(main, fresh));
    document.title = page.title;
    showBadge();
    showConnection("");
  } catch {
    showConnection(notConnected);
  }
}

/** How long after a button has moved or changed a click on it is taken for a slip. */
const slipTime = 400;

/** @type {WeakMap<Element, number>} */
const shiftedAt = new WeakMap();

/**
 * Notes the buttons that a change moves or gives another meaning, so that no click presses what slid under it.
 * @param {() => void} change
 */
function noteShifts(change) {
  /** @param {HTMLButtonElement} button */
  const look = (button) => ({ box: button.getBoundingClientRect(), html: button.outerHTML });
  const looks = () => new Map(Array.from(main.querySelectorAll("button"), (button) => [button, look(button)]));
  const before = looks();
  change();
  for (const [button, now] of looks()) {
    const was = before.get(button);
    const stays = was?.html === now.html && Math.hypot(now.box.top - was.box.top, now.box.left - was.box.left) <= 8;
    if (!stays) shiftedAt.set(button, performance.now());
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

/**
 * @param {string} message
 * @param {string} [link] the address of what was made
 */
function toast(message, link) {
  byId("toast").textContent = message;
  if (link) byId("toast").append(Object.assign(document.createElement("a"), { href: link, textContent: "Open it" }));
  clearTimeout(toastEnds);
  toastEnds = window.setTimeout(() => byId("toast").replaceChildren(), link || message.length > 60 ? 10_000 : 4000);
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

/** @typedef {{ok: boolean, message: string, link?: string, confirm?: string, warned?: string}} Outcome */

/**
 * Shows a warning, and tells whether the owner goes ahead.
 * @param {Outcome} warning
 * @returns {Promise<boolean>}
 */
function goesAhead(warning) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("warning"));
  byId("warning-text").textContent = warning.message;
  byId("warning-go").textContent = warning.confirm ?? "";
  shiftedAt.set(byId("warning-go"), performance.now());
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "go"), { once: true }));
}

/**
 * Sends a form, and again once a warning is heeded. It gives nothing if one is not.
 * @param {string} address
 * @param {URLSearchParams} body
 * @returns {Promise<Outcome | undefined>}
 */
async function post(address, body) {
  const response = await fetch(address, { method: "POST", body, headers: { Accept: "application/json" } });
  const isOutcome = response.headers.get("Content-Type") === "application/json";
  /** @type {Outcome} */
  const outcome = isOutcome ? await response.json() : { ok: false, message: await response.text() };
  if (!outcome.warned) return outcome;
  body.set("warned", outcome.warned);
  return (await goesAhead(outcome)) ? post(address, body) : undefined;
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
    const outcome = await post(button?.getAttribute("formaction") ?? form.action, body);
    if (!outcome) return;
    if (!outcome.ok) return refusal(outcome.message);
    if (fields().toString() === typed) form.reset(); // what was typed since is not thrown away
    keepDraft();
    toast(outcome.message, outcome.link);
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

// The second click of a double click presses nothing, whatever has taken the place of the first one's button.
document.addEventListener("click", (event) => {
  const button = event.target;
  const byPointer = event.detail > 0;
  if (!(button instanceof HTMLButtonElement && button.form && byPointer)) return;
  const sendsTyping = button.form.querySelector("[required]"); // which was meant, wherever it has moved
  if (event.detail > 1 || (!sendsTyping && performance.now() < (shiftedAt.get(button) ?? -slipTime) + slipTime)) {
    event.preventDefault();
    if (event.detail === 1) toast("The page moved just as you clicked, so nothing was done.");
  }
});

/** The message that is being written. It outlives a visit to another page. */
const draft = /** @type {HTMLTextAreaElement | null} */ (main.querySelector("[data-draft]"));

function keepDraft() {
  if (draft) sessionStorage.setItem(`draft ${draft.dataset.draft}`, draft.value);
}

if (draft) {
  draft.value ||= sessionStorage.getItem(`draft ${draft.dataset.draft}`) ?? "";
  draft.addEventListener("input", keepDraft);
  if (location.pathname.endsWith("/messages")) draft.scrollIntoView();
}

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
