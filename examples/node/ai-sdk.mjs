// Two conversations through the Vercel AI SDK. The second is told what the first decided.
import { generateText, isStepCount, wrapLanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { MemoryStore } from "memcore";
import { memoryMiddleware, memoryTools } from "memcore/ai";

// Stands in for a provider's model, so that this runs offline. It repeats the first memory in its prompt.
const model = new MockLanguageModelV4({
  async doGenerate({ prompt }) {
    const memory = prompt.at(-1).content[0].text.match(/^- \[.*?\] (.*)/m);
    return {
      content: [{ type: "text", text: memory ? `I remember: ${memory[1]}` : "Noted." }],
      finishReason: { unified: "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
});

// Without the option `model`, memcore downloads its default one and also searches by meaning.
const store = await MemoryStore.open({ dbPath: "chat.db", project: "shop", model: "none" });

async function chat(session, prompt) {
  const options = { session, peer: "dana" };
  const { text } = await generateText({
    model: wrapLanguageModel({ model, middleware: memoryMiddleware(store, options) }),
    tools: memoryTools(store, options),
    stopWhen: isStepCount(5),
    prompt,
  });
  return text;
}

console.log(await chat("monday", "We decided to use ULIDs for order ids."));
console.log(await chat("tuesday", "What do we use for order ids?"));
await store.close();
