// The official MCP client. Connects to `MOCKWRIGHT_MCP_URL`, or else starts a stdio server.
//
// mockwright exec --scenario refund -- node typescript/mcp_client.ts
// node typescript/mcp_client.ts

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const url = process.env.MOCKWRIGHT_MCP_URL;
const client = new Client({ name: "example", version: "1" });
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url))
    : new StdioClientTransport({ command: "mockwright", args: ["mcp", "--scenario", "refund"] }),
);
console.log((await client.listTools()).tools.map((tool) => tool.name));
const order = await client.callTool({ name: "get_order", arguments: { order_id: "8790" } });
console.log(order.structuredContent);
await client.close();
