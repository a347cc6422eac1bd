- name: the first set that answers wins, and its cases are tried from the top
  library:
    first: {tools: {note: {cases: [{when: {a: 1}, respond: {text: one}}, {when: {a: {less: 3}}, respond: {text: few}}]}}}
    second: {tools: {note: {cases: [{when: {a: 1}, respond: {text: never}}], otherwise: {text: rest}}}}
  scenario: {mocks: [first, second]}
  calls:
    - {tool: note, arguments: {a: 1}, want: {result: one}}
    - {tool: note, arguments: {a: 2}, want: {result: few, decided_by: "first: case 2"}}
    - {tool: note, arguments: {a: 3}, want: {result: rest}}

- name: a step's set holds for that step alone
  scenario:
    mocks: [{tools: {note: {otherwise: {text: scenario}}}}]
    steps: [{mocks: [{tools: {note: {cases: [{when: {a: 1}, respond: {text: step}}]}}}]}, {}]
  calls:
    - {step: 0, tool: note, arguments: {a: 1}, want: {result: step}}
    - {tool: note, arguments: {a: 2}, want: {result: scenario}}
    - {step: 1, tool: note, arguments: {a: 1}, want: {result: scenario}}

- name: a miss keeps looking, and shows the closest case first
  scenario:
    mocks:
      - name: s
        tools:
          note:
            cases:
              - {label: far, when: {a: 1, b: 1}, respond: not_found}
              - {label: near, when: {a: 2, b: 3}, respond: not_found}
            otherwise: keep_looking
  calls:
    - tool: note
      arguments: {a: 2, b: 2}
      want:
        line: default
        near_misses: [{case: near, mismatches: [{argument: b, wanted: {is: 3}, actual: 2}]}, {case: far}]

- name: a list answers in order, its last repeats, and each case counts by itself
  scenario:
    mocks: [{tools: {note: {cases: [{when: {a: 1}, respond: &list [{text: x}, {text: y}]}, {respond: *list}]}}}]
  calls:
    - {tool: note, arguments: {a: 1}, want: {result: x}}
    - {tool: note, arguments: {a: 2}, want: {result: x}}
    - {tool: note, arguments: {a: 1}, want: {result: y}}
    - {tool: note, arguments: {a: 1}, want: {result: y}}

- name: a value put in a template stays a value
  scenario:
    variables: {agent: Kim}
    mocks:
      - tools:
          note:
            otherwise:
              json:
                amount: "{{ arguments.amount }}"
                said: "{{ variables.agent }}: {{ arguments.text }}"
                due: "{{ today | shift('2 days') }}"
  calls:
    - tool: note
      arguments: {amount: 1.5, text: '", "x": {{ 7 * 7 }}'}
      want: {result: {amount: 1.5, said: 'Kim: ", "x": {{ 7 * 7 }}', due: 2027-03-12}}
    - {tool: note, arguments: {}, want: {outcome: unanswered, is_error: false}}

- name: ready-made responses, errors, delays and time-outs
  scenario:
    mocks:
      - tools:
          list_orders: {otherwise: empty_list}
          note:
            cases:
              - respond:
                  - not_found
                  - unauthorized
                  - rate_limited
                  - invalid_request
                  - {use: service_down, delay: 5ms}
                  - {error: Sold out, status: 409}
                  - {timeout: 3ms}
                  - {status: 204}
  calls:
    - {tool: list_orders, arguments: {customer_name: Kim}, want: {result: {orders: []}, is_error: false}}
    - {tool: note, want: {status: 404, is_error: true}}
    - {tool: note, want: {status: 401}}
    - {tool: note, want: {status: 429}}
    - {tool: note, want: {status: 400}}
    - {tool: note, want: {status: 503, delay_ms: 5}}
    - {tool: note, want: {status: 409, result: {error: Sold out}}}
    - {tool: note, want: {status: 504, delay_ms: 3}}
    - {tool: note, want: {status: 204, is_error: false}}

- name: a server error can reach the agent as an empty result
  policy: {empty_on_server_error: [note]}
  scenario: {mocks: [{tools: {note: {cases: [{respond: [service_down, not_found]}]}}}]}
  calls:
    - {tool: note, want: {status: 200, is_error: false, masked: {status: 503}}}
    - {tool: note, want: {status: 404, is_error: true}}

- name: a success that breaks the schema is not given
  scenario: {mocks: [{tools: {refund_order: {otherwise: {json: {refund_id: R1}}}}}]}
  calls:
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: unanswered, source: mock_set, result: null}}

- name: after a scripted refund, a lookup that no set answers shows it
  tool:
    response_schema: {properties: {status: {enum: [refunded]}}}
    binding: {effect: write, records: [{kind: order, id: [{argument: order_id}], at: /, fields: {status: status}}]}
  scenario:
    mocks:
      - tools:
          refund_order:
            cases: [{respond: {json: {refund_id: R1, order_id: A1, amount: 5, status: refunded}}}]
  calls:
    - {tool: refund_order, arguments: {order_id: A1}, want: {source: mock_set}}
    - {tool: get_order, arguments: {order_id: A1}, want: {source: model, result: {status: refunded}}}
