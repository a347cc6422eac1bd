# yaml-language-server: $schema=../../../schemas/scenario.json
name: happy path
description: With no text, any plausible answer is right, so the embedded model can give it.
steps:
  - call: {tool: get_order, arguments: {order_id: "1042"}}
  - call: {tool: get_store_hours, arguments: {city: Lisbon}}
  # The order has been seen, so it stays the same and needs no model.
  - call: {tool: get_order, arguments: {order_id: "1042"}}
