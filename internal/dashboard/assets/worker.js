// Tells an installed app what to do when its server is not running. It stores nothing.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

const stopped = `<!doctype html><html lang="en"><meta charset="utf-8"><title>loopx</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="color-scheme" content="light dark">
<meta http-equiv="refresh" content="3">
<main style="font: 1rem/1.5 system-ui, sans-serif; margin: 25vh auto; padding: 1rem; text-align: center">
<h1>The dashboard is not running</h1><p>Run <code>loopx dashboard</code> in a terminal. This page then comes back by itself.</p></main>`;

worker.addEventListener("fetch", (event) => {
  if (event.request.mode === "navigate" && event.request.method === "GET") {
    const headers = { "Content-Type": "text/html" };
    event.respondWith(fetch(event.request).catch(() => new Response(stopped, { status: 503, headers })));
  }
});
