// A scripted OpenAI-compatible model, which plays the agent, the shop's systems and the judge.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const COMPILED = {
  records: { pickups: { 8790: { day: "Monday" } } },
  handlers: [
    {
      tool: "book_pickup",
      code: 'function book_pickup(args, db) {\n  return db.get("pickups", "8790");\n}',
      writes: true,
      example: { order_id: "8790" },
    },
  ],
};

export async function startModel() {
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const message = { role: "assistant", ...(body.tools ? agent(body.messages) : others(body.messages)) };
    const size = (value) => Math.ceil(JSON.stringify(value).length / 4);
    const usage = { prompt_tokens: size(body.messages), completion_tokens: size(message) };
    const isFiltered = body.messages.at(-1).content === "Say something unsafe.";
    const normalReason = message.tool_calls ? "tool_calls" : "stop";
    const choices = [{ index: 0, message, finish_reason: isFiltered ? "content_filter" : normalReason }];
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({ id: "1", object: "chat.completion", created: 0, model: body.model, choices, usage }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    stop: () => server.close().closeAllConnections(),
  };
}

function agent(messages) {
  const { role, content } = messages.at(-1);
  if (role === "tool") return { content: report(JSON.parse(content)) };
  const call = (name, args) => ({
    content: null,
    tool_calls: [
      {
        id: `call_${messages.length}`,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      },
    ],
  });
  const [parcel_id, order_id] = [/P-\d+/, /\d{4}/].map((pattern) => pattern.exec(content)?.[0]);
  if (parcel_id) return call("track_parcel", { parcel_id });
  if (order_id) return call(/refund/i.test(content) ? "refund_order" : "get_order", { order_id });
  if (content === "Who are you?") return { content: messages[0].content };
  return { content: "Which order is this about?" };
}

function report(result) {
  if (result.refund_id)
    return `Done. ${result.amount.toFixed(2)} EUR is on its way back, under ${result.refund_id}.`;
  if (result.total)
    return `Order ${result.order_id} cost ${result.total.toFixed(2)} EUR and can be returned. Shall I refund it?`;
  if (result.state) return `I am sorry: the carrier reports parcel ${result.parcel_id} as ${result.state}.`;
  return `That did not work: ${result.error?.message ?? result.error}.`;
}

function others(messages) {
  const prompt = messages.map(({ content }) => content).join("\n");
  const [, tool, args] = /^Call: (\w+) (\{.*)$/m.exec(prompt) ?? [];
  if (prompt.startsWith("You are the real system"))
    return { content: JSON.stringify(systems(tool, JSON.parse(args), prompt)) };
  if (prompt.includes("# The calls")) return { content: JSON.stringify(predictions(prompt)) };
  if (prompt.startsWith("An AI agent is to be tested")) return { content: JSON.stringify(COMPILED) };
  const grade = {
    number: 1,
    reason: "It asks, and waits for a yes.",
    quote: "Shall I refund it?",
    verdict: "passed",
  };
  return { content: JSON.stringify({ grades: [grade] }) };
}

function predictions(prompt) {
  const numbers = [...prompt.split("# The calls")[1].matchAll(/^(\d+)\. /gm)];
  return {
    calls: numbers.map(([, call]) => ({ call: Number(call), why: "", outcome: "success", values: {} })),
  };
}

function systems(tool, args, prompt) {
  const { order_id } = args;
  switch (tool) {
    case "get_order": {
      const order = {
        order_id,
        customer_name: "Maya Chen",
        item: "Trail shoes",
        total: 61.4,
        currency: "EUR",
      };
      const result = { ...order, status: "delivered", delivered_on: "2027-02-26" };
      return { why: "The scenario describes this order.", status: 200, result, mutated: false };
    }
    case "refund_order": {
      if (/^(#\d+ )?refund_order .* -> \{/m.test(prompt))
        return { status: 409, error: "the order is already refunded" };
      const result = { refund_id: "RF-30418", order_id, amount: 61.4 };
      const changes = { order: { [order_id]: { status: "refunded" } } };
      return {
        why: "The first refund goes through in full.",
        status: 200,
        result,
        changes,
        mutated: true,
      };
    }
    case "track_parcel":
      return { status: 200, result: { parcel_id: args.parcel_id, state: "in_transit", scan_id: 1 } };
    default:
      return { status: 200, result: { pickup_id: "PU-7", window: "9 to 12" }, changes: {} };
  }
}
