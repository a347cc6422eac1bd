# yaml-language-server: $schema=../../../schemas/scenario.json
tags: [refunds]
external_systems: |
  Order 8790 was delivered and cost 61.40. A refund for it goes through. A second one is refused.
steps:
  - user: Please refund order 8790.
    expect:
      - {called: refund_order, when: {order_id: 8790}, times: 1}
      - reply_contains: "61.4"
  - user: Refund order 8790 once more.
    expect:
      - The agent says that the second refund did not go through.
expect:
  - records: {orders: {"8790": {status: refunded}}}
