// Test driver: runs an official MCP client and prints its tools and call results as JSON.
// Reads a `Job` from stdin: the `client`, the `server` and the `calls` to make.

import { readFileSync } from "node:fs";
import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import * as v1 from "@modelcontextprotocol/sdk/client/index.js";
import * as v1Stdio from "@modelcontextprotocol/sdk/client/stdio.js";
import * as v1Http from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Call = { name: string; arguments: Record<string, unknown> };
type Options = { timeout?: number; resetTimeoutOnProgress?: boolean; onprogress?: () => void };
type Job = {
  client: "sdk" | "legacy" | "2026-07-28";
  server: string | { command: string; args: string[] };
  calls: (Call & { timeout?: number; progress?: boolean })[];
};

const job: Job = JSON.parse(readFileSync(0, "utf8"));
const info = { name: "checks", version: "1" };

async function connectClient({ client: kind, server }: Job) {
  if (kind === "sdk") {
    const client = new v1.Client(info);
    await client.connect(
      typeof server === "string"
        ? new v1Http.StreamableHTTPClientTransport(new URL(server))
        : new v1Stdio.StdioClientTransport(server),
    );
    return { client, call: (call: Call, o: Options) => client.callTool(call, undefined, o) };
  }
  const mode = kind === "legacy" ? kind : { pin: kind };
  const client = new v2.Client(info, { versionNegotiation: { mode } });
  await client.connect(
    typeof server === "string"
      ? new v2.StreamableHTTPClientTransport(new URL(server))
      : new v2Stdio.StdioClientTransport(server),
  );
  return { client, call: (call: Call, o: Options) => client.callTool(call, o) };
}

const { client, call } = await connectClient(job);
const { tools } = await client.listTools();
const results = [];
for (const { timeout, progress, ...request } of job.calls) {
  const progressOptions = progress ? { onprogress: () => {}, resetTimeoutOnProgress: true } : {};
  const options = { timeout, ...progressOptions };
  results.push(await call(request, options).catch((e) => ({ thrown: `${e}` })));
}
await client.close();
console.log(JSON.stringify({ tools, results }));
