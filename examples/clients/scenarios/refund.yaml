description: A delivered order is refunded.
mocks:
  - tools:
      get_order:
        otherwise:
          json:
            order_id: "8790"
            customer_name: Ada Lovelace
            item: kettle
            total: 61.4
            currency: EUR
            status: delivered
            delivered_on: "2027-02-26"
      refund_order:
        optional: true # The MCP clients only look the order up.
        otherwise:
          json: {refund_id: R-1, order_id: "8790", amount: 61.4}
expect:
  - {called: get_order, when: {order_id: "8790"}}
