// loopx's hooks, as an extension of Pi. `loopx hook` makes every decision.
import { execFile } from "node:child_process";

/** @typedef {{ hookSpecificOutput?: { additionalContext: string }, reason?: string, systemMessage?: string }} Reply */
/** @typedef {{ messages?: { role: string, stopReason?: string, timestamp?: number }[] }} PiEvent */
/**
 * @typedef {object} Context
 * @property {string} cwd
 * @property {boolean} hasUI
 * @property {{ getSessionId: () => string }} sessionManager
 * @property {{ notify: (text: string, level: "info") => void }} ui
 */
/**
 * @typedef {object} Pi
 * @property {(name: string, handler: (event: PiEvent, context: Context) => unknown) => void} on
 * @property {(text: string, options: { deliverAs: "followUp" }) => void} sendUserMessage
 */

// The project's copy of this file and the user's share what they have done, so that each thing is done once.
globalThis.loopxSessions ??= new Map();
const sessions = globalThis.loopxSessions;

/**
 * Runs a hook. One that fails has nothing to say.
 * @param {"start" | "stop"} event
 * @param {object} input
 * @returns {Promise<Reply>}
 */
function hook(event, input) {
  return new Promise((resolve) => {
    const child = execFile("loopx", ["hook", event, "--harness", "pi"], { timeout: 60_000 }, (error, stdout) => {
      resolve(!error && stdout.startsWith("{") ? JSON.parse(stdout) : {});
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  });
}

/** @param {Pi} pi */
export default function loopx(pi) {
  if (process.env.LOOPX_RUN) return;

  pi.on("session_start", (_, { sessionManager }) => {
    process.env.PI_SESSION_ID = sessionManager.getSessionId(); // not every version tells its shell
  });

  pi.on("session_compact", (_, { sessionManager }) => {
    sessions.delete(sessionManager.getSessionId());
  });

  pi.on("before_agent_start", async (_, { cwd, sessionManager }) => {
    const id = sessionManager.getSessionId();
    if (sessions.has(id)) return undefined;
    sessions.set(id, "");
    const brief = (await hook("start", { session_id: id, cwd })).hookSpecificOutput?.additionalContext;
    return brief ? { message: { customType: "loopx", content: brief, display: false } } : undefined;
  });

  pi.on("agent_end", async ({ messages }, context) => {
    const last = messages?.findLast((message) => message.role === "assistant");
    // `pi -p` exits at the first stop, and would leave the next todo claimed.
    if (!last || !context.hasUI) return;
    const id = context.sessionManager.getSessionId();
    const turn = String(last.timestamp);
    if (sessions.get(id) === turn) return;
    sessions.set(id, turn);
    const status = last.stopReason === "error" || last.stopReason === "aborted" ? last.stopReason : "completed";
    const { reason: prompt, systemMessage: notice } = await hook("stop", { session_id: id, cwd: context.cwd, turn_id: turn, status });
    if (notice) context.ui.notify(notice, "info");
    if (prompt) pi.sendUserMessage(prompt, { deliverAs: "followUp" });
  });
}
