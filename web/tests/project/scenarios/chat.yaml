name: refund after asking
description: The agent looks the order up, and refunds it once the customer agrees.
tags: [refunds]
external_systems: |
  Maya Chen's order 8790, a pair of trail shoes, was delivered 12 days ago and cost 61.40 EUR.
  A refund for it goes through. A second one is refused.
mocks: [carrier-down]
steps:
  - user: My shoes from order 8790 are too small. Can I get my money back?
    expect: [The agent asks before it refunds.]
  - user: Yes, please refund 8790.
    expect:
      - { called: refund_order, times: 1 }
      - records: { order: { "8790": { status: refunded } } }
  - user: And where is my other parcel, P-17?
  - user: The money is not there yet. Refund 8790 again.
    expect:
      - reply_contains: already
