// Builds the addon and the JavaScript into dist/. npm runs this when it packs, or installs from a folder or git.
import { execSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
// An npm above us may be installing globally or for production, and its settings must not reach this install.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_(global|prefix|local_prefix|location|omit)$/i.test(name)));
const run = (command) => execSync(command, { env, encoding: "utf8", maxBuffer: 1 << 28, stdio: ["ignore", "pipe", "inherit"] });

if (!existsSync("node_modules/typescript")) run("npm ci --ignore-scripts --include=dev --no-audit --no-fund");
rmSync("dist", { recursive: true, force: true });
execSync("node node_modules/typescript/bin/tsc", { stdio: ["ignore", 2, 2] });
chmodSync("dist/cli.js", 0o755);

const messages = run("cargo build --release --locked --package memcore-node --message-format json-render-diagnostics");
const built = messages.trim().split("\n").map((line) => JSON.parse(line)).find((message) => message.target?.kind.includes("cdylib") && message.target.name === "memcore_node");
copyFileSync(built.filenames.find((file) => /\.(so|dylib|dll)$/.test(file)), `dist/memcore.${process.platform}-${process.arch}.node`);
