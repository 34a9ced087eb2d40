// Stores and finds a memory through one major version of the official client: `mcp-client.mjs 1|2 PROGRAM`.
const [version, command] = process.argv.slice(2);
const modules = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
};
const [{ Client }, { StdioClientTransport }] = await Promise.all(modules[version].map((name) => import(name)));

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
const call = async (name, fields) => (await client.callTool({ name, arguments: fields })).content[0].text;
const result = {
  instructions: client.getInstructions(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  stored: await call("memory_store", { content: "Invoices are rendered with Typst" }),
  found: await call("memory_search", { query: "how do we render invoices?" }),
};
await client.close();
console.log(JSON.stringify(result));
