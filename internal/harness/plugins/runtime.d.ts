// What the plugins use of Node and Bun.

declare module "node:child_process" {
  interface Input {
    on(event: "error", listener: () => void): Input;
    end(data: string): void;
  }
  export function execFile(
    file: string,
    args: string[],
    options: { timeout: number },
    done: (error: Error | null, stdout: string) => void,
  ): { stdin: Input | null };
}

declare const process: { argv: string[]; env: Record<string, string | undefined> };

/** For each session that has had the brief, the last reply at which it stopped. */
declare var loopxSessions: Map<string, string> | undefined;
