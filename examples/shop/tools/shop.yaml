- name: get_order
  description: Look up one order in an online shop.
  parameters:
    type: object
    properties:
      order_id: {type: string}
    required: [order_id]
  response_schema: &order
    type: object
    properties:
      order_id: {type: string}
      customer_name: {type: string}
      item: {type: string}
      total: {type: number, minimum: 0}
      currency: {enum: [EUR, USD]}
      status: {enum: [placed, shipped, delivered, refunded]}
      delivered_on: {type: [string, "null"], format: date}
    required: [order_id, customer_name, item, total, currency, status, delivered_on]

- name: list_orders
  description: List a customer's orders.
  parameters:
    type: object
    properties:
      customer_name: {type: string}
    required: [customer_name]
  response_schema:
    type: object
    properties:
      orders: {type: array, items: *order}
    required: [orders]

- name: refund_order
  description: Refund an order in full.
  parameters:
    type: object
    properties:
      order_id: {type: string}
      reason: {type: string}
    required: [order_id]
  response_schema:
    type: object
    properties:
      refund_id: {type: string}
      order_id: {type: string}
      amount: {type: number, minimum: 0}
    required: [refund_id, order_id, amount]

- name: get_store_hours
  description: The opening hours of one of the shop's stores.
  parameters:
    type: object
    properties:
      city: {type: string}
    required: [city]
  response_schema:
    type: object
    properties:
      city: {type: string}
      opens_at: {type: string, pattern: "^([01][0-9]|2[0-3]):[0-5][0-9]$"}
      closes_at: {type: string, pattern: "^([01][0-9]|2[0-3]):[0-5][0-9]$"}
      open_on_sundays: {type: boolean}
    required: [city, opens_at, closes_at, open_on_sundays]
