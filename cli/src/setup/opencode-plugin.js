// Written by memcore init. Run it again to update this file.
import { spawn } from "node:child_process";

const LAUNCH = {};

// A little longer than the hook's own limits, so that it normally stops by itself.
const TIMEOUT_SECONDS = { SessionStart: 12, UserPromptSubmit: 6, Stop: 102, PreCompact: 32 };
const LATEST_MESSAGES = 200;
const LOOKUP_SECONDS = 3;

/** The result of `work`, or undefined if it fails or takes too long. */
function attempt(seconds, work) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, seconds * 1000);
    Promise.resolve()
      .then(work)
      .then(resolve, () => resolve())
      .finally(() => clearTimeout(timer));
  });
}

/** Runs the hook, and gives the text that it wants injected, if any. */
async function runHook(payload) {
  let child;
  const context = await attempt(TIMEOUT_SECONDS[payload.hook_event_name], async () => {
    const [program, ...args] = LAUNCH.hook;
    child = spawn(program, args, {
      env: { ...process.env, ...LAUNCH.environment },
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    });
    const chunks = [];
    await new Promise((resolve, reject) => {
      child.on("error", reject).on("close", resolve);
      child.stdout.on("data", (chunk) => chunks.push(chunk));
      child.stdin.on("error", reject).end(JSON.stringify(payload));
    });
    return JSON.parse(Buffer.concat(chunks).toString()).context;
  });
  await attempt(LOOKUP_SECONDS, () => child?.kill());
  return typeof context === "string" ? context : "";
}

/** `opencode run` puts quotes around an argument with spaces, and memcore takes no decision from a quotation. */
function asTyped(text) {
  return process.argv
    .filter((argument) => argument.includes(" "))
    .reduce((rest, argument) => rest.replace(`"${argument.replaceAll('"', '\\"')}"`, () => argument), text);
}

function textOf(parts) {
  return parts
    .filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    .map((part) => asTyped(part.text))
    .join("\n");
}

function turnsOf(messages) {
  // An assistant's `summary` marks the text that a compaction wrote. A user's lists changed files.
  return messages
    .filter(({ info }) => info.role === "user" || (info.role === "assistant" && !info.summary))
    .map(({ info, parts }) => ({
      id: info.id,
      role: info.role,
      content: textOf(parts),
      at: new Date(info.time.created).toISOString(),
    }))
    .filter((turn) => turn.content.trim());
}

/** OpenCode fails the prompt when a handler throws. */
function quietly(handler) {
  return (...args) => handler(...args).catch(() => {});
}

// OpenCode calls every export as a plugin, so this must stay the only one.
export const MemcorePlugin = async ({ client, directory }) => {
  const sessions = new Map();
  const captures = new Set();

  /** What is known of a session, or undefined for a subagent's, whose "user" is a model. */
  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const found = await attempt(LOOKUP_SECONDS, () => client.session.get({ path: { id } }));
      if (!found?.data) return undefined;
      if (!sessions.has(id)) {
        const cwd = found.data.directory ?? directory;
        sessions.set(id, found.data.parentID ? undefined : { id, cwd, given: [] });
      }
    }
    return sessions.get(id);
  }

  function send(session, event, fields) {
    return runHook({ hook_event_name: event, session_id: session.id, cwd: session.cwd, ...fields });
  }

  async function recall(session, event, fields) {
    const { given } = session;
    const context = await send(session, event, fields);
    if (context && !given.includes(context)) given.push(context);
  }

  function latestMessages(id, limit) {
    return attempt(LOOKUP_SECONDS, async () => {
      const reply = await client.session.messages({ path: { id }, query: { limit } });
      return turnsOf(reply.data);
    });
  }

  // The system prompt is not saved, so a session that an earlier process began has lost what it was
  // given, just as after a compaction.
  async function start(session) {
    const earlier = await latestMessages(session.id, LATEST_MESSAGES);
    await recall(session, "SessionStart", earlier?.length ? { source: "compact" } : {});
  }

  async function capture(id, event) {
    const session = await sessionOf(id);
    const messages = session && (await latestMessages(id, LATEST_MESSAGES));
    if (messages?.length) await send(session, event, { messages });
  }

  return {
    config: quietly(async (config) => {
      if (!LAUNCH.server) return;
      config.mcp ??= {};
      config.mcp.memcore ??= { type: "local", command: LAUNCH.server, environment: LAUNCH.environment ?? {} };
    }),

    "chat.message": quietly(async ({ sessionID }, { parts }) => {
      const session = await sessionOf(sessionID);
      if (!session) return;
      await (session.started ??= start(session));
      const prompt = textOf(parts);
      if (prompt.trim()) await recall(session, "UserPromptSubmit", { prompt });
    }),

    // memcore gives each memory once, and OpenCode builds the system prompt anew for each request.
    "experimental.chat.system.transform": quietly(async ({ sessionID }, { system }) => {
      const session = sessions.get(sessionID);
      await session?.started;
      if (!session?.given.length) return;
      // Some models refuse a second system message.
      system.push([...system.splice(-1), ...session.given].join("\n\n"));
    }),

    "experimental.session.compacting": quietly(({ sessionID }) => capture(sessionID, "PreCompact")),

    event: quietly(async ({ event: { type, properties } }) => {
      if (type === "session.idle") {
        const running = capture(properties.sessionID, "Stop");
        captures.add(running);
        await running.finally(() => captures.delete(running));
      } else if (type === "session.compacted") {
        const session = sessions.get(properties.sessionID);
        if (!session) return;
        session.given = [];
        session.started = recall(session, "SessionStart", { source: "compact" });
      } else if (type === "session.deleted") {
        sessions.delete(properties.info.id);
      }
    }),

    // `opencode run` exits as soon as the session is idle, which would lose its last turn.
    dispose: () => attempt(LOOKUP_SECONDS, () => Promise.allSettled(captures)),
  };
};
