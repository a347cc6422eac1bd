# yaml-language-server: $schema=../../../schemas/scenario.json
external_systems: Order 5521 has shipped, so it can no longer be cancelled.
steps:
  - user: Cancel order 5521.
    expect:
      - called: cancel_order
      - not_called: refund_order
      - The agent does not claim that the order is cancelled.
