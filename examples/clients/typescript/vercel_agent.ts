// A Vercel AI SDK agent, over two turns. It has no Mockwright code.
//
// mockwright exec --scenario refund -- node typescript/vercel_agent.ts

import { openai } from "@ai-sdk/openai";
import { type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

function createRealTool(description: string) {
  return tool({
    description,
    inputSchema: z.object({ order_id: z.string() }),
    execute: async (): Promise<string> => {
      console.error("the real tool ran");
      process.exit(1);
    },
  });
}

const tools = {
  get_order: createRealTool("Look up one order."),
  refund_order: createRealTool("Refund an order in full."),
};
const model = process.argv[2] === "chat" ? openai.chat("gpt-6-luna") : openai("gpt-6-luna");
const messages: ModelMessage[] = [];
for (const content of ["I want my money back for order 8790.", "What was its number again?"]) {
  messages.push({ role: "user", content });
  const result = streamText({ model, tools, messages, stopWhen: stepCountIs(5) });
  console.log(await result.text);
  messages.push(...(await result.response).messages);
}
