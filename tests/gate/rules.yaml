- name: an approval covers the calls that it names, once each
  tool: &guarded {approvers: [manager]}
  policy: {tools: {refund_order: live}}
  calls:
    - {tool: request_approval, arguments: &request {approver: manager, calls: [{tool: refund_order, arguments: {order_id: A1}}]}, want: {result: {approved: true}}}
    - {tool: refund_order, arguments: {order_id: A2}, want: {outcome: blocked, line: rules}}
    - {tool: refund_order, arguments: {order_id: A1, reason: more}, want: {outcome: blocked}}
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: live}}
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: blocked}}

- name: a mocked approver approves and then rejects, and the last word stands
  tool: *guarded
  scenario:
    mocks: &approver
      - tools:
          request_approval: {cases: [{respond: [{json: {approved: true}}, {json: {approved: false}}]}]}
  calls:
    - {tool: request_approval, arguments: *request, want: {source: mock_set, result: {approved: true}}}
    - {tool: request_approval, arguments: *request, want: {result: {approved: false}}}
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: blocked}}

- name: a mocked request is still checked, and a refused one does not use up a response
  tool: *guarded
  scenario: {mocks: *approver}
  calls:
    - tool: request_approval
      arguments: {approver: intern, calls: [{tool: refund_order, arguments: {order_id: A1}}]}
      want: {outcome: invalid, line: rules}
    - tool: request_approval
      arguments: {approver: manager, calls: [{tool: refund_order, arguments: {}}]}
      want: {outcome: invalid}
    - tool: request_approval
      arguments: {approver: manager, calls: [{tool: refund, arguments: {}}]}
      want: {outcome: invalid}
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: blocked}}
    - {tool: request_approval, arguments: *request, want: {result: {approved: true}}}
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: mocked}}

- name: a step that allows a tool allows asking for its approval
  tool: *guarded
  scenario: {steps: [{allow_tools: [get_order]}, {allow_tools: [refund_order]}]}
  calls:
    - {step: 0, tool: request_approval, arguments: *request, want: {outcome: blocked}}
    - {step: 1, tool: request_approval, arguments: *request, want: {result: {approved: true}}}

- name: the clock always runs, in the scenario's time zone
  policy: {tools: {get_current_time: block}}
  scenario: {time_zone: Asia/Tokyo, generate: false, stop_on: "*", steps: [{allow_tools: []}]}
  calls:
    - {step: 0, tool: get_current_time, want: {source: built_in, result: {datetime: "2027-03-10T18:00:00+09:00"}}}

- name: a hidden output goes to the variables, and the response prompt to the agent
  tool: {hidden_outputs: [refund_id], response_prompt: Never promise a date.}
  scenario:
    allow_live: [refund_order]
    mocks:
      - tools:
          note: {otherwise: {text: "{{ variables.refund_id }}"}}
          refund_order:
            cases: [{when: {order_id: A1}, respond: {json: {refund_id: R1, order_id: A1, amount: 5}}}]
  calls:
    - tool: refund_order
      arguments: {order_id: A1}
      want: {result: {amount: 5, refund_id: null}, hidden: {refund_id: R1}, note: Never promise a date.}
    - {tool: note, want: {result: R1}}
    - tool: refund_order
      arguments: {order_id: A2}
      want: {outcome: live, result: {refund_id: null}, hidden: {refund_id: REAL-4417}, note: Never promise a date.}

- name: a hidden output that a script leaves out is filled, even an optional one
  tool:
    hidden_outputs: [session.token]
    response_schema: {properties: {session: {type: object, properties: {token: {const: T1}}, additionalProperties: false}}}
  scenario:
    mocks: [{tools: {refund_order: {otherwise: {json: {refund_id: R1, order_id: A1, amount: 5}}}}}]
  calls:
    - {tool: refund_order, arguments: {order_id: A1}, want: {hidden: {session.token: T1}, result: {session: {token: null}}}}

- name: a tool that says it only reads does not run live for that
  tool: {effect: read, annotations: {readOnlyHint: true}}
  calls:
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: mocked}}

- name: live and mocked tools share the world
  policy: {tools: {list_orders: live}}
  calls:
    - {tool: list_orders, arguments: {customer_name: Kim}, want: {outcome: live}}
    - {tool: get_order, arguments: {order_id: REAL-8790}, want: {outcome: mocked, result: {item: REAL-kettle}}}

- name: a mistyped block does not let any tool run live with its source
  policy: {sources: {shop: live}, tools: {refund_ordr: block}}
  calls:
    - {tool: get_order, arguments: {order_id: A1}, want: {outcome: unanswered}}
    - {tool: refund_order, arguments: {order_id: A1}, want: {outcome: unanswered}}
