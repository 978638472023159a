// loopx's hooks, as a plugin of OpenCode. `loopx hook` makes every decision.
import { execFile } from "node:child_process";

/** @typedef {{ hookSpecificOutput?: { additionalContext: string }, reason?: string, systemMessage?: string }} Reply */
/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} [agent]
 * @property {string} [providerID]
 * @property {string} [modelID]
 * @property {string} [variant]
 * @property {string} [finish] why the model stopped
 * @property {unknown} [summary] set on what a compaction wrote
 * @property {object} [error]
 */
/** @typedef {{ path: { id: string }, query?: object, body?: object }} Call */
/**
 * @typedef {object} Client
 * @property {{
 *   get: (call: Call) => Promise<{ data?: { parentID?: string } }>,
 *   messages: (call: Call) => Promise<{ data?: { info: Message }[] }>,
 *   promptAsync: (call: Call) => Promise<unknown>,
 * }} session
 * @property {{ showToast: (call: { body: object }) => Promise<unknown> }} tui
 */

/**
 * Runs a hook. One that fails has nothing to say.
 * @param {"start" | "stop"} event
 * @param {object} input
 * @returns {Promise<Reply>}
 */
function hook(event, input) {
  return new Promise((resolve) => {
    const child = execFile("loopx", ["hook", event, "--harness", "opencode"], { timeout: 60_000 }, (error, stdout) => {
      resolve(!error && stdout.startsWith("{") ? JSON.parse(stdout) : {});
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  });
}

/**
 * Reports whether the model ended its turn by itself. A session is also idle after an error, a refused
 * tool, a compaction and an interrupt, and the last comes before the message says so.
 * @param {Message} message
 */
function isLastWord({ finish, summary, error }) {
  return Boolean(finish) && finish !== "tool-calls" && !summary && !error;
}

/** @param {{ client: Client, directory: string }} opencode */
export const Loopx = async ({ client, directory }) => {
  if (process.env.LOOPX_RUN) return {};

  // Of the project's copy of this file and the user's, the one that is loaded last does the work.
  globalThis.loopxPlugins ??= new Map();
  const copies = globalThis.loopxPlugins.set(directory, Loopx);
  const isInCharge = () => copies.get(directory) === Loopx;

  /** @type {Set<string>} The sessions that have had the brief. */
  const briefed = new Set();
  /** @type {Map<string, string>} For each session, the last reply at which it stopped. */
  const stops = new Map();

  /**
   * Returns the session that the person talks to, of which a subagent's is a part.
   * @param {string} id
   * @returns {Promise<string>}
   */
  async function conversationOf(id) {
    const parent = (await client.session.get({ path: { id } })).data?.parentID;
    return parent ? conversationOf(parent) : id;
  }

  /** @param {string} id */
  async function stop(id) {
    const last = (await client.session.messages({ path: { id }, query: { limit: 1 } })).data?.at(-1)?.info;
    if (!last || !isLastWord(last) || stops.get(id) === last.id) return;
    stops.set(id, last.id);
    const input = { session_id: id, cwd: directory, turn_id: last.id, permission_mode: last.agent };
    const { reason: prompt, systemMessage: notice } = await hook("stop", input);
    if (notice) await client.tui.showToast({ body: { message: notice, variant: "info", duration: 30_000 } });
    if (!prompt) return;
    briefed.add(id); // the prompt holds it
    const { agent, variant, providerID, modelID } = last;
    const body = { agent, variant, model: { providerID, modelID }, parts: [{ type: "text", text: prompt }] };
    await client.session.promptAsync({ path: { id }, body });
  }

  // `opencode run` exits at the first stop, and would leave the next todo claimed.
  const exitsAtStop = process.argv.slice(2).includes("run");
  return {
    /** @type {(input: { sessionID?: string }, output: { env: Record<string, string> }) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = await conversationOf(sessionID);
    },

    /** @type {(input: { sessionID: string }, output: { message: Message, parts: object[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!isInCharge() || briefed.has(sessionID)) return;
      briefed.add(sessionID);
      if ((await conversationOf(sessionID)) !== sessionID) return;
      const brief = (await hook("start", { session_id: sessionID, cwd: directory })).hookSpecificOutput?.additionalContext;
      const id = message.id.replace("msg", "prt");
      if (brief) parts.unshift({ id, sessionID, messageID: message.id, type: "text", text: brief, synthetic: true });
    },

    /** @type {(input: { event: { type: string, properties: { sessionID: string } } }) => Promise<void>} */
    event: async ({ event }) => {
      if (event.type === "session.compacted") briefed.delete(event.properties.sessionID);
      if (event.type === "session.idle" && isInCharge() && !exitsAtStop) await stop(event.properties.sessionID);
    },
  };
};
