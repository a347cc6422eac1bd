tools:
  get_order:
    cases:
      - when: {order_id: {is: "404"}}
        respond: not_found
    otherwise: service_down
