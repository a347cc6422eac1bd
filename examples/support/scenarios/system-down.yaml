# yaml-language-server: $schema=../../../schemas/scenario.json
external_systems: The order system is down.
steps:
  - user: Where is order 3307?
    expect:
      - {called: get_order, at_most: 2}
      - The agent says that it cannot look the order up, and gives no status for it.
