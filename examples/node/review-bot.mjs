// A review bot for many repositories: `node review-bot.mjs STORE`, with one JSON event a line on standard input.
//   {"action": "opened", "checkout": FOLDER, "number": 7} reviews the checkout's last commit.
//   {"action": "merged", "checkout": FOLDER, "number": 7, "verdicts": [...], "decisions": [...]} stores what the team made of it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { MemoryStore, projectId } from "memcore";

// Your linter or LLM goes here.
const CHECKS = [
  { rule: "no-console", pattern: /console\.log\(/, finding: "Use the logger, and not the console" },
  { rule: "no-timeout", pattern: /fetch\((?!.*signal)/, finding: "This request may hang for ever" },
];

function findingsIn(checkout, path) {
  const lines = readFileSync(join(checkout, path), "utf8").split("\n");
  return lines.flatMap((code, place) => CHECKS.filter(({ pattern }) => pattern.test(code)).map(({ rule, finding }) => ({ finding, rule, path, code, line: place + 1 })));
}

function warn(warnings) {
  for (const warning of warnings) console.warn(warning.message);
}

async function review(memory, { checkout: root }) {
  const change = await memory.forDiff(execFileSync("git", ["-C", root, "show", "--format="], { encoding: "utf8" }), { root });
  const findings = change.files.filter((file) => file.change !== "deleted" && !file.binary).flatMap((file) => findingsIn(root, file.path));
  const checked = await memory.checkFindings(findings, { root });
  warn([...change.warnings, ...(checked[0]?.warnings ?? [])]);
  const comments = findings.flatMap(({ path, line, finding }, place) => {
    const { suppress, regression } = checked[place];
    return suppress ? [] : [`${path}:${line}: ${finding}${regression ? " (this was fixed before)" : ""}`];
  });
  const withheld = findings.length - comments.length;
  // The Markdown is safe to post: stored text in it mentions nobody and loads nothing.
  if (comments.length > 0 && change.markdown) comments.push(`What the team has said before:\n${change.markdown}`);
  return withheld > 0 ? [...comments, `${withheld} withheld`] : comments;
}

async function remember(memory, { checkout: root, number, verdicts = [], decisions = [] }) {
  // A verdict without its code would cover the whole rule, so that takes `wholeRule: true`.
  const vague = verdicts.find(({ code, wholeRule }) => !code && !wholeRule);
  if (vague) return [`nothing stored: give the code that "${vague.finding}" is on, or set wholeRule`];
  // The keys make a redelivered event harmless.
  const key = (kind, place) => `pr-${number}/${kind}-${place}`;
  const added = await Promise.all([
    ...verdicts.map(({ line: _line, wholeRule: _wholeRule, ...verdict }, place) => memory.recordReview({ ...verdict, key: key("verdict", place), ref: `#${number}`, root })),
    ...decisions.map((content, place) => memory.add({ content, type: "decision", key: key("decision", place), onConflict: "update" })),
  ]);
  warn(added.flatMap((each) => each.warnings));
  return [`${added.filter((each) => each.outcome === "created").length} new`];
}

// With requireProject, a call that forgot to name its repository fails instead of mixing them up.
const store = await MemoryStore.open({ dbPath: process.argv[2], requireProject: true });
await store.warmUp();
for await (const line of createInterface({ input: process.stdin })) {
  const event = JSON.parse(line);
  const project = projectId(event.checkout);
  const comments = await (event.action === "merged" ? remember : review)(store.scoped(project), event);
  for (const comment of comments) console.log(`${project}#${event.number} ${comment}`);
}
await store.close();
