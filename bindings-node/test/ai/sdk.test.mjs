import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import test from "node:test";
import { generateText, isStepCount, simulateReadableStream, streamText, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { MemoryStore } from "memcore";
import { memoryMiddleware, memoryTools } from "memcore/ai";
import { fresh, scratch, serverUrl } from "../support.mjs";

const RULE = "Refunds above 500 euros need a second approval";
const usage = { inputTokens: {}, outputTokens: {} };
const say = (text) => ({ type: "text", text });
const call = (toolName, input) => ({ type: "tool-call", toolCallId: crypto.randomUUID(), toolName, input: JSON.stringify(input) });

function chunksOf(part, id) {
  if (part.type !== "text") return [part];
  const deltas = part.text.split(/(?<= )/).map((delta) => ({ type: "text-delta", id, delta }));
  return [{ type: "text-start", id }, ...deltas, { type: "text-end", id }];
}

/** A model that answers each call with the next step: a list of parts, or a function from the prompt to one. */
function scripted(steps) {
  const prompts = [];
  const answer = ({ prompt }) => {
    const step = steps[prompts.push(prompt) - 1];
    const content = typeof step === "function" ? step(prompt) : step;
    const unified = content.some(({ type }) => type === "tool-call") ? "tool-calls" : "stop";
    return { content, finishReason: { unified }, usage, warnings: [] };
  };
  const doStream = async (params) => {
    const { content, finishReason } = answer(params);
    const chunks = [...content.flatMap((part, index) => chunksOf(part, `${index}`)), { type: "finish", finishReason, usage }];
    return { stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
  };
  return { prompts, model: new MockLanguageModelV4({ doGenerate: async (params) => answer(params), doStream }) };
}

/** One request, with new middleware and tools, as in a server. Nothing may be reported unless `onError` is given. */
async function request(run, store, given, input, script) {
  const errors = [];
  const options = { session: "chat", onError: (error) => errors.push(error), ...given };
  const { model, prompts } = scripted(script);
  const result = await run({
    model: wrapLanguageModel({ model, middleware: memoryMiddleware(store, options) }),
    tools: memoryTools(store, options),
    stopWhen: isStepCount(5),
    prompt: input,
  });
  const [text, steps] = [await result.text, await result.steps];
  assert.deepEqual(errors, []);
  return { text, steps, prompts };
}

const times = (value, text) => JSON.stringify(value).split(text).length - 1;
const turnsOf = async (store) => (await store.session("chat")).turns.map(({ role, text }) => `${role}: ${text}`);

for (const place of ["a file", "PostgreSQL"]) {
  async function open(context, options) {
    const dbPath = place === "a file" ? join(scratch(context), "store.db") : serverUrl();
    const store = await MemoryStore.open({ dbPath, project: "test", model: "none", ...options });
    context.after(() => store.close());
    return store;
  }

  for (const run of [generateText, streamText]) {
    const check = (name, body) => test(`${run.name} on ${place}: ${name}`, body);

    check("a tool loop injects once and captures each turn once", async (context) => {
      const spans = [];
      const store = await open(context, { onSpan: ({ name }) => spans.push(name) });
      await store.add(RULE);
      const { text, steps, prompts } = await request(run, store, {}, "Who approves refunds?", [
        [say("Let me look."), call("memory_search", { query: "refunds" })],
        [call("memory_remember", { content: "Finance approves on Fridays", type: "decision" })],
        [say("Two people"), say("have to.")],
      ]);
      assert.match(text, /Two people/);
      assert.deepEqual(prompts.map(([first]) => times(first, RULE)), [1, 1, 1]);
      assert.deepEqual(prompts[2][0], prompts[0][0]);
      assert.equal(times(spans, "inject"), 2, "one for the standing memories, and one for the prompt");
      assert.deepEqual(steps[0].toolResults[0].output.memories.map(({ content }) => content), [RULE]);
      const saved = await store.get(steps[1].toolResults[0].output.id);
      assert.deepEqual([saved.type, saved.session], ["decision", "chat"]);
      assert.deepEqual(await turnsOf(store), ["user: Who approves refunds?", "assistant: Let me look.", "assistant: Two people\nhave to."]);
    });

    check("a later turn still has the memories, and a repeated word is kept but a replay is not", async (context) => {
      const store = await open(context);
      await store.add(RULE);
      const first = [{ role: "user", content: "yes" }];
      const second = [...first, { role: "assistant", content: "Sure?" }, ...first];
      await request(run, store, {}, first, [[say("Sure?")]]);
      const { prompts } = await request(run, store, {}, second, [[say("Done.")]]);
      await request(run, store, {}, second, [[say("Done.")]]);
      assert.deepEqual(prompts[0].map((message) => times(message, RULE)), [0, 0, 1]);
      assert.deepEqual(await turnsOf(store), ["user: yes", "assistant: Sure?", "user: yes", "assistant: Done."]);
    });

    check("injected text is not stored, even if the model echoes it", async (context) => {
      const store = await open(context);
      await store.add(RULE);
      const echo = (prompt) => [say(`${prompt[0].content[0].text}\nThat is all.`)];
      const { text } = await request(run, store, {}, "What do you know?", [echo]);
      assert.ok(text.includes(RULE));
      assert.deepEqual(await turnsOf(store), ["user: What do you know?", "assistant: That is all."]);
    });

    check("what one peer said reaches their next conversation, and nobody else's", async (context) => {
      const store = await open(context);
      await request(run, store, { peer: "ana" }, "We decided to use ULIDs for order ids.", [
        [call("memory_remember", { content: "Order exports go to Lisbon", peer: "bo", project: "other" })],
        [say("Noted.")],
      ]);
      for (const [peer, isShown] of [["ana", true], ["bo", false]]) {
        const script = [[call("memory_search", { query: "order", forPeer: "ana" })], [say("Well.")]];
        const { prompts, steps } = await request(run, store, { session: peer, peer }, "What about order ids?", script);
        const seen = [prompts[0], steps[0].toolResults].flatMap((value) => [times(value, "ULIDs") > 0, times(value, "Lisbon") > 0]);
        assert.deepEqual(seen, Array(4).fill(isShown));
      }
    });

    check("a failing store is reported, and the generation goes on", async (context) => {
      const store = await open(context);
      await store.close();
      const errors = [];
      const script = [[call("memory_search", { query: "refunds" })], [say("I cannot tell.")]];
      const { text, prompts } = await request(run, store, { onError: (error) => errors.push(error) }, "Refunds?", script);
      assert.equal(text, "I cannot tell.");
      assert.match(prompts[1].at(-1).content[0].output.type, /^error/);
      assert.ok(errors.length >= 3 && errors.every(({ name }) => name === "MemcoreError"), String(errors));
    });
  }
}

test("a memory beyond the standing ones is injected when the prompt asks for it", async (context) => {
  const store = await fresh(context);
  await store.add(RULE, { weight: 0.1 });
  await store.addMany(Array.from({ length: 300 }, (_, shelf) => ({ content: `Shelf ${shelf} holds crate ${shelf * 7}`, weight: 0.9 })));
  const ask = async (prompt) => times((await request(generateText, store, { capture: false }, prompt, [[say("Yes.")]])).prompts, RULE);
  assert.deepEqual([await ask("How is the weather?"), await ask("Do refunds need a second approval?")], [0, 1]);
  assert.deepEqual(await turnsOf(store), []);
});

test("injection can be turned off, and a session is required", async (context) => {
  const store = await fresh(context);
  await store.add(RULE);
  const { prompts } = await request(generateText, store, { inject: false }, "Refunds?", [[say("No idea.")]]);
  assert.deepEqual([times(prompts, RULE), (await turnsOf(store)).length], [0, 2]);
  assert.throws(() => memoryMiddleware(store, {}), { code: "invalid_input" });
});

test("without a working onError, a failure is a process warning", async (context) => {
  const store = await fresh(context);
  await store.close();
  for (const onError of [undefined, (error) => assert.fail(error), async (error) => assert.fail(error)]) {
    const warned = once(process, "warning");
    const { text } = await request(generateText, store, { onError, capture: false }, "Hello", [[say("Hi.")]]);
    assert.deepEqual([text, (await warned)[0].name], ["Hi.", "MemcoreError"]);
  }
});

test("a stream that breaks keeps the question, and not the half of a reply", async (context) => {
  const store = await fresh(context);
  const chunks = [...chunksOf(say("The answer is"), "0"), { type: "error", error: new Error("overloaded") }];
  const model = new MockLanguageModelV4({ doStream: async () => ({ stream: simulateReadableStream({ chunks }) }) });
  const errors = [];
  const middleware = memoryMiddleware(store, { session: "chat" });
  const onError = ({ error }) => errors.push(error.message);
  await streamText({ model: wrapLanguageModel({ model, middleware }), prompt: "Refunds?", onError }).consumeStream();
  assert.deepEqual([errors, await turnsOf(store)], [["overloaded"], ["user: Refunds?"]]);
});
