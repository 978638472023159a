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

declare function setTimeout(callback: () => void): void;

/** The copy that does the work: in Pi, and in OpenCode for each directory. */
declare var loopxExtension: object | undefined;
declare var loopxPlugins: Map<string, object> | undefined;
