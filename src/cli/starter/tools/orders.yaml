# Replace these with your agent's own definitions: OpenAI, Anthropic, MCP or OpenAPI, as they are.
- name: get_order
  description: Look up one order.
  parameters:
    type: object
    properties:
      order_id: {type: string}
    required: [order_id]
  response_schema:
    type: object
    properties:
      order_id: {type: string}
      item: {type: string}
      total: {type: number, minimum: 0}
      status: {enum: [placed, shipped, delivered, refunded]}
    required: [order_id, item, total, status]
