// The official TypeScript client.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export async function connectBy(t, transport, options) {
  const client = new Client({ name: "interop", version: "1" }, options);
  await client.connect(transport);
  t.after(() => client.close());
  const attempt = async (name, args) => {
    const { content: [{ text }, ...images], isError } = await client.callTool({ name, arguments: args });
    return { ...JSON.parse(text), images, isError, size: Buffer.byteLength(text) };
  };
  const call = async (name, args) => {
    const reply = await attempt(name, args);
    assert.ok(!reply.isError, JSON.stringify(reply));
    return reply;
  };
  return { client, attempt, call };
}

/** Connects to `exhibit mcp` in `box`. */
export function connect(t, box, ...flags) {
  return connectBy(t, new StdioClientTransport({ command: "exhibit", args: ["mcp", ...flags], cwd: box.cwd, env: box.env }));
}
