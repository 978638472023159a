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

  // Of the project's copy of this file and the user's, the one that is loaded last does the work.
  globalThis.loopxExtension = loopx;
  /** @type {Pi["on"]} */
  const on = (name, handler) =>
    pi.on(name, (event, context) => (globalThis.loopxExtension === loopx ? handler(event, context) : undefined));

  let briefed = false;
  let compacting = false;
  /** @type {number | undefined} The time of the reply at which the agent stopped, until that has been answered. */
  let stoppedAt;

  /** @param {Context} context */
  async function answerStop({ cwd, sessionManager, ui }) {
    const input = { session_id: sessionManager.getSessionId(), cwd, turn_id: String(stoppedAt) };
    stoppedAt = undefined;
    const { reason: prompt, systemMessage: notice } = await hook("stop", input);
    if (notice) ui.notify(notice, "info");
    if (!prompt) return;
    briefed = true; // the prompt holds it
    pi.sendUserMessage(prompt, { deliverAs: "followUp" });
  }

  /**
   * Answers a stop once Pi has had its chance to compact, since a prompt that came first would start a second compaction.
   * @param {Context} context
   */
  function answerStopSoon(context) {
    setTimeout(() => {
      if (stoppedAt && !compacting) answerStop(context).catch(() => {}); // the person has left the session
    });
  }

  on("session_start", (_, { sessionManager }) => {
    process.env.PI_SESSION_ID = sessionManager.getSessionId(); // not every version tells its shell
    briefed = false;
  });

  on("before_agent_start", async (_, { cwd, sessionManager }) => {
    if (briefed) return undefined;
    briefed = true;
    const brief = (await hook("start", { session_id: sessionManager.getSessionId(), cwd })).hookSpecificOutput?.additionalContext;
    return brief ? { message: { customType: "loopx", content: brief, display: false } } : undefined;
  });

  on("agent_end", ({ messages }, context) => {
    const last = messages?.findLast((message) => message.role === "assistant");
    const endedByItself = last?.stopReason === "stop" || last?.stopReason === "length";
    // `pi -p` exits at the first stop, and would leave the next todo claimed.
    stoppedAt = endedByItself && context.hasUI ? last.timestamp : undefined;
    compacting = false;
    answerStopSoon(context);
  });

  on("session_before_compact", () => {
    compacting = true;
  });

  on("session_compact", (_, context) => {
    compacting = false;
    briefed = false;
    answerStopSoon(context);
  });
}
