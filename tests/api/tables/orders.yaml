rows: [{id: "7"}]
columns:
  - {name: order, call: {tool: get_order, arguments: {order_id: "{{ row.id }}"}}}
