import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { scratch } from "../support.mjs";

const PACKAGE = join(import.meta.dirname, "../..");
const read = (path) => JSON.parse(readFileSync(join(PACKAGE, path), "utf8"));

const TYPED = `
import { generateText, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { MemoryStore } from "memcore";
import { memoryMiddleware, memoryTools } from "memcore/ai";

const store = new MemoryStore();
const model = wrapLanguageModel({ model: new MockLanguageModelV4(), middleware: memoryMiddleware(store, { session: "s" }) });
const { staticToolResults: [result] } = await generateText({ model, tools: memoryTools(store), prompt: "" });
// @ts-expect-error: the output has a type
if (result.toolName === "memory_search") result.output.memories[0].missing;
`;

test("the installed package loads without the SDK, and with it runs the example and has types", (context) => {
  const folder = scratch(context);
  const [source, app] = [join(folder, "source"), join(folder, "app")];
  const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8" });
  const install = (name) => run(app, "npm", "install", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund", name);

  // npm 10 runs `prepare` in spite of --ignore-scripts, which would rebuild dist/ under the other tests.
  cpSync(join(PACKAGE, "dist"), join(source, "dist"), { recursive: true });
  writeFileSync(join(source, "package.json"), JSON.stringify({ ...read("package.json"), scripts: {} }));
  const [{ filename }] = JSON.parse(run(source, "npm", "pack", "--ignore-scripts", "--json"));
  mkdirSync(app);
  writeFileSync(join(app, "package.json"), "{}");
  install(join(source, filename));
  assert.ok(!existsSync(join(app, "node_modules/ai")));
  run(app, process.execPath, "--input-type=module", "--eval", 'import "memcore"');

  install(`ai@${read("node_modules/ai/package.json").version}`);
  cpSync(join(PACKAGE, "../examples/node/ai-sdk.mjs"), join(app, "ai-sdk.mjs"));
  assert.equal(run(app, process.execPath, "ai-sdk.mjs"), "Noted.\nI remember: We decided to use ULIDs for order ids.\n");

  writeFileSync(join(app, "typed.mts"), TYPED);
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"];
  run(app, process.execPath, join(PACKAGE, "node_modules/typescript/bin/tsc"), ...flags, "typed.mts");
});
