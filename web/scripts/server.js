// Runs a Mockwright server on a temporary project, for tests and benchmarks.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const REPOSITORY_ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BINARY_PATH = resolve(process.env.MOCKWRIGHT ?? join(REPOSITORY_ROOT, "target/debug/mockwright"));

export class Server {
  root = mkdtempSync(join(tmpdir(), "mockwright-"));
  url = "";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #child;

  /** @param {string[]} directories relative to the repository root, copied in this order */
  constructor(...directories) {
    const shouldCopy = (/** @type {string} */ path) => !path.endsWith(".mockwright");
    for (const directory of directories)
      cpSync(join(REPOSITORY_ROOT, directory), this.root, { recursive: true, filter: shouldCopy });
  }

  /**
   * Spawns the server with only `env` as its environment, so that it inherits no API key.
   * @param {string[]} flags
   * @param {NodeJS.ProcessEnv} [env]
   */
  async start(flags, env = {}) {
    const child = spawn(BINARY_PATH, ["serve", "--port", "0", ...flags], { cwd: this.root, env });
    this.#child = child;
    let log = "";
    this.url = await new Promise((resolve, reject) => {
      child.stderr.on("data", (chunk) => {
        log += chunk;
        const url = /Listening on (\S+)\n/.exec(log)?.[1];
        if (url) resolve(url);
      });
      child.on("error", reject).on("exit", () => reject(new Error(log)));
    });
    return this;
  }

  async stop() {
    if (this.#child?.kill("SIGKILL")) await once(this.#child, "exit");
    rmSync(this.root, { recursive: true, force: true });
  }

  /**
   * Sends a GET to `path`, or a POST if `body` is defined, and returns the parsed response.
   * @param {string} path
   * @param {unknown} [body]
   * @returns {Promise<any>}
   */
  async requestJson(path, body) {
    const request = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(this.url + path, request);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  }

  /**
   * Creates a run, executes `calls` in it and returns its id.
   * @param {object} scenario
   * @param {[string, object][]} calls
   * @returns {Promise<string>}
   */
  async createRun(scenario, calls = []) {
    const { id } = await this.requestJson("/api/runs", scenario);
    for (const [tool, args] of calls)
      await this.requestJson(`/api/runs/${id}/calls`, { tool, arguments: args });
    return id;
  }

  /**
   * Starts a job for `table`, waits until it finishes and returns its id.
   * @param {string} table
   * @returns {Promise<string>}
   */
  async runJob(table) {
    const { id } = await this.requestJson(`/api/tables/${table}/jobs`, {});
    await (await fetch(`${this.url}/api/jobs/${id}/events`)).text();
    return id;
  }

  /** @param {string[]} args */
  runCli(...args) {
    return JSON.parse(
      execFileSync(BINARY_PATH, [...args, "--json"], { cwd: this.root, env: {}, stdio: "pipe" }).toString(),
    );
  }

  /** @param {string} path */
  readFile(path) {
    return readFileSync(join(this.root, path), "utf8");
  }

  /** @param {string} path @param {string} text */
  writeFile(path, text) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }
}
