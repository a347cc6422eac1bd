// Uses every declaration in handlers.d.ts, so that the type checker holds them to real use.

/** @type {Handler} */
export function refund_order(args, db, call) {
  const order = db.get("orders", args.order_id) ?? fail("No such order", 404);
  if (call.ordinal === 3 || call.ordinalBy("order_id") > 5) fail({ code: "busy" }, 429);
  if (order.region !== call.variables().region) pass();
  if (!order.delivered_on) unanswered(`${call.tool} needs a date of delivery`);
  if (shift(order.delivered_on, "+30 days") < today()) fail("Too late");
  const earlier = db.find("refunds", { order_id: args.order_id });
  const paid = earlier.reduce((sum, [, refund]) => sum + refund.amount, 0);
  console.log(paid, db.list("orders").length);
  db.remove("holds", args.order_id);
  const refund = { amount: money(order.total - paid), at: now(), risk: random(args.order_id) };
  const desk = pick(["north", "south"]).toUpperCase();
  return db.put("refunds", db.newId("refunds", "RF-", 4), { ...structuredClone(refund), desk });
}

/** @param {Db} db @returns {void} */
export function mistakes(db) {
  // @ts-expect-error A record may be missing.
  db.get("orders", 1).total = 0;
  // @ts-expect-error A list holds pairs.
  db.list("orders").map((order) => order.total);
  // @ts-expect-error There is no network.
  fetch("/orders");
}
