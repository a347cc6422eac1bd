- name: get_order
  description: Look up one order.
  parameters: &by_order
    type: object
    properties:
      order_id: {type: string}
    required: [order_id]
  response_schema: &order
    type: object
    properties:
      order_id: {type: string}
      total: {type: number}
      status: {enum: [placed, shipped, delivered, cancelled, refunded]}
    required: [order_id, total, status]

- name: refund_order
  description: Refund an order in full.
  parameters: *by_order
  response_schema: *order

- name: cancel_order
  description: Cancel an order.
  parameters: *by_order
  response_schema: *order

- name: get_project
  description: Look up a kitchen-fitting project.
  parameters:
    type: object
    properties:
      project_id: {type: string}
    required: [project_id]
