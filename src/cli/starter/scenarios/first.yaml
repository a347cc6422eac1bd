# yaml-language-server: $schema=../.mockwright/schemas/scenario.json
name: first
# With a capable model named, say here how the systems behind the tools stand:
# external_systems: Order A100 is a kettle, delivered 12 days ago. No other order exists.
steps:
  - call: {tool: get_order, arguments: {order_id: A100}}
