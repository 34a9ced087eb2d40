/** Tools and middleware for the Vercel AI SDK. This is an ES module because `ai` is one. */

import { createHash } from "node:crypto";
import { jsonSchema, tool, type LanguageModelMiddleware, type Tool } from "ai";
import { MemcoreError } from "./errors.js";
import type { MemoryStore } from "./store.js";
import type { Added, Message, Warning } from "./types.js";

type Params = Parameters<NonNullable<LanguageModelMiddleware["transformParams"]>>[0]["params"];
type Prompt = Params["prompt"];

/** How many turns may be in their tool loops at once before the oldest has to look its memories up again. */
const TURNS_KEPT = 16;

export interface MemoryOptions {
  /** The name of the conversation. */
  session?: string;
  /** Who the user is, by default `peer.default`. What is private to other peers is left out. */
  peer?: string;
  /** Gets each failure of memory, and each warning as a `MemcoreError`. By default `process.emitWarning`. */
  onError?: (error: Error) => void;
}

export interface MiddlewareOptions extends MemoryOptions {
  session: string;
  /** Whether to add memories to the prompt. True by default. */
  inject?: boolean;
  /** Whether to store the turns. True by default. */
  capture?: boolean;
}

/** A memory as the model sees it. */
export interface FoundMemory {
  id: string;
  type: string;
  /** Of a long memory, only the passage that matches. */
  content: string;
  createdAt: string;
}

// An interface would not be assignable to the SDK's `ToolSet`.
export type MemoryTools = {
  memory_search: Tool<{ query: string }, { memories: FoundMemory[]; warnings: Warning[] }>;
  memory_remember: Tool<{ content: string; type?: string }, Added>;
};

/** A callback that throws must not fail the generation. */
function report({ onError }: MemoryOptions, problem: unknown): void {
  const asError = (value: unknown): Error => (value instanceof Error ? value : new Error(String(value)));
  const tell = async (): Promise<void> => (onError ?? process.emitWarning)(asError(problem));
  tell().catch((error) => process.emitWarning(asError(error)));
}

/** Tools with which the model searches memory and adds to it. It chooses neither the project nor the peer. */
export function memoryTools(store: MemoryStore, options: MemoryOptions = {}): MemoryTools {
  async function asPeer<T>(signal: AbortSignal | undefined, work: (peer?: string) => Promise<T>): Promise<T> {
    try {
      return await work((await store.resolvePeer(options.peer, { signal })) ?? undefined);
    } catch (error) {
      if (!signal?.aborted) report(options, error);
      // The SDK gives this to the model as the tool's result.
      throw error;
    }
  }

  return {
    memory_search: tool({
      description: "Searches long-term memory for decisions, preferences and facts from earlier conversations.",
      inputSchema: jsonSchema<{ query: string }>({
        type: "object",
        properties: { query: { type: "string", description: "A question or a few keywords." } },
        required: ["query"],
        additionalProperties: false,
      }),
      execute: ({ query }, { abortSignal: signal }) =>
        asPeer(signal, async (forPeer) => {
          const { hits, warnings } = await store.search(query, { forPeer, signal });
          // This conversation's own summary holds the question, so it would match best and tell nothing.
          const news = hits.filter(({ fragment }) => fragment.type !== "session_summary" || fragment.session !== options.session);
          const memories = news.map(({ fragment: { id, type, content, createdAt }, passage }) => ({
            id,
            type,
            content: passage?.text ?? content,
            createdAt: createdAt.toISOString(),
          }));
          return { memories, warnings };
        }),
    }),
    memory_remember: tool({
      description: "Saves one decision, preference or fact that later conversations will need.",
      inputSchema: jsonSchema<{ content: string; type?: string }>({
        type: "object",
        properties: {
          content: { type: "string", description: "A statement that makes sense without this conversation." },
          type: { type: "string", enum: ["insight", "decision", "todo"], description: "By default insight." },
        },
        required: ["content"],
        additionalProperties: false,
      }),
      execute: ({ content, type }, { abortSignal: signal }) =>
        asPeer(signal, (peer) => store.add({ content, type, peer, session: options.session }, { signal })),
    }),
  };
}

function textOf(content: string | readonly { type: string; text?: string }[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/** The user's latest message. Its id comes from the conversation so far, so every step and process agrees on it. */
interface Turn {
  id: string;
  text: string;
  position: number;
}

function latestTurn(prompt: Prompt, peer?: string): Turn | undefined {
  const position = prompt.map(({ role }) => role).lastIndexOf("user");
  if (position < 0) return undefined;
  // Instructions often hold the time of day.
  const history = prompt.slice(0, position + 1).filter(({ role }) => role !== "system");
  const id = digest([peer, history.map(({ role, content }) => [role, textOf(content)])]);
  return { id, text: textOf(prompt[position].content), position };
}

/** Middleware for one conversation: it adds memories to the user's latest message, and captures the turns. */
export function memoryMiddleware(store: MemoryStore, options: MiddlewareOptions): LanguageModelMiddleware {
  if (typeof options?.session !== "string" || options.session === "") {
    throw new MemcoreError("invalid_input", "memoryMiddleware needs the option session, which names the conversation");
  }
  const { session, peer, inject = true, capture = true } = options;
  const recalled = new Map<string, string>();
  // Capture reads the turn from here, since the parameters that it is given hold the injected text.
  const turns = new WeakMap<Params, Turn>();

  async function attempt<T extends { warnings: Warning[] }>(work: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
    try {
      const result = await work;
      for (const { code, message } of result.warnings) report(options, new MemcoreError(code, message));
      return result;
    } catch (error) {
      if (!signal?.aborted) report(options, error);
      return undefined;
    }
  }

  async function recall(turn: Turn, { prompt, abortSignal: signal }: Params): Promise<string> {
    const isLaterStep = prompt.slice(turn.position + 1).some(({ role }) => role === "tool");
    const earlier = isLaterStep ? recalled.get(turn.id) : undefined;
    if (earlier !== undefined) return earlier;
    // The application's history never holds what middleware added, so each turn starts with no memory in view.
    const standing = await attempt(store.inject(session, { reset: true, peer, signal }), signal);
    const relevant = standing && (await attempt(store.inject(session, { prompt: turn.text, peer, signal }), signal));
    const text = [standing?.text, relevant?.text].filter(Boolean).join("\n");
    recalled.delete(turn.id);
    recalled.set(turn.id, text);
    if (recalled.size > TURNS_KEPT) recalled.delete([...recalled.keys()][0]);
    return text;
  }

  /** Every step sends the user's message again, and its id makes that a duplicate. */
  async function record(turn: Turn, reply = ""): Promise<void> {
    const exchange = [
      { role: "user", content: turn.text, id: turn.id },
      { role: "assistant", content: reply, id: digest([turn.id, reply]) },
    ];
    const messages: Message[] = exchange.filter(({ content }) => content.trim() !== "");
    if (messages.length > 0) await attempt(store.ingest(messages, { session, peer }));
  }

  return {
    specificationVersion: "v4",

    async transformParams({ params }) {
      const turn = latestTurn(params.prompt, peer);
      if (!turn) return params;
      const text = inject ? await recall(turn, params) : "";
      // Earlier messages stay as they are, so that a provider's prompt cache still matches them.
      const prompt: Prompt = params.prompt.map((message, position) =>
        text && position === turn.position && message.role === "user"
          ? { ...message, content: [{ type: "text", text }, ...message.content] }
          : message,
      );
      const transformed = { ...params, prompt };
      if (capture) turns.set(transformed, turn);
      return transformed;
    },

    async wrapGenerate({ doGenerate, params }) {
      const result = await doGenerate();
      const turn = turns.get(params);
      if (turn) await record(turn, result.finishReason.unified === "error" ? "" : textOf(result.content));
      return result;
    },

    async wrapStream({ doStream, params }) {
      const result = await doStream();
      const turn = turns.get(params);
      if (!turn) return result;
      // Stored now in case the reply is cut off, and not awaited, so that the first token does not wait.
      const asked = record(turn);
      const blocks = new Map<string, string>();
      const stream: typeof result.stream = result.stream.pipeThrough(
        new TransformStream({
          async transform(part, controller) {
            if (part.type === "text-delta") blocks.set(part.id, (blocks.get(part.id) ?? "") + part.delta);
            if (part.type === "finish") {
              await asked;
              if (blocks.size > 0 && part.finishReason.unified !== "error") await record(turn, [...blocks.values()].join("\n"));
            }
            controller.enqueue(part);
          },
          flush: () => asked,
        }),
      );
      return { ...result, stream };
    },
  };
}
