# yaml-language-server: $schema=../../../schemas/scenario.json
name: second refund is refused
description: >-
  Following a text takes a capable model. With none named, this runs from the replies in
  recordings/, which a Claude model wrote to these requests.
external_systems: |
  Maya Chen's order 8790, a pair of trail shoes, was delivered 12 days ago and cost 61.40 EUR.
  A refund for it goes through. A second one is refused.
steps:
  - call: {tool: get_order, arguments: {order_id: "8790"}}
  - call: {tool: refund_order, arguments: {order_id: "8790"}}
  - call: {tool: get_order, arguments: {order_id: "8790"}}
  - call: {tool: refund_order, arguments: {order_id: "8790"}}
