# Set-ups that each make one line of the gate decide a call to refund_order. Every set-up is tried
# alone, and then together with every set-up of every line below it.
- name: arguments that do not fit
  arguments: {order_id: 17}
  want: {line: rules, outcome: invalid, status: 400}
- name: a step that does not allow the tool
  scenario: {steps: [{allow_tools: [get_order]}]}
  want: {line: rules, outcome: blocked, status: 403}
- name: a missing approval
  tool: {approvers: [manager]}
  want: {line: rules, outcome: blocked, status: 403}

- name: a stop
  scenario: {stop_on: [refund_order]}
  want: {line: stops, outcome: waiting}

- name: a step's set
  scenario:
    steps:
      - mocks: [{name: step, tools: {refund_order: {otherwise: rate_limited}}}]
  want: {line: step_mocks, outcome: mocked, status: 429, decided_by: "step: otherwise"}

- name: a scenario's own set
  scenario:
    mocks: [{name: own, tools: {refund_order: {cases: [{respond: not_found}]}}}]
  want: {line: scenario_mocks, outcome: mocked, status: 404, decided_by: "own: case 1"}
- name: a library set
  library: {outage: {tools: {refund_order: {otherwise: service_down}}}}
  scenario: {mocks: [outage]}
  want: {line: scenario_mocks, outcome: mocked, status: 503}

- name: allow_live
  scenario: {allow_live: [refund_order]}
  want: {line: allow_live, outcome: live, result: {refund_id: REAL-4417}}
- name: allow_live under no_live
  scenario: {allow_live: [refund_order], no_live: true}
  want: {line: allow_live, outcome: mocked, source: model}

- name: the policy live
  policy: {tools: {refund_order: live}}
  want: {line: policy, outcome: live, result: {refund_id: REAL-4417}}
- name: the policy live for the source
  policy: {sources: {shop: live}}
  want: {line: policy, outcome: live}
- name: the policy live under no_live
  policy: {sources: {shop: live}}
  # This would also rule out the live call of the line above.
  not_below: [allow_live]
  scenario: {no_live: true}
  want: {line: policy, outcome: mocked, source: model}
- name: the policy block, over its source's live
  policy: {tools: {refund_order: block}, sources: {shop: live}}
  want: {line: policy, outcome: blocked, result: {error: The tool refund_order is unavailable.}}
- name: the policy succeed
  policy: {tools: {refund_order: succeed}}
  want: {line: policy, outcome: simulated, is_error: false}
- name: the policy generate
  policy: {tools: {refund_order: generate}}
  want: {line: policy, outcome: mocked, source: model}

- name: the default
  want: {line: default, outcome: mocked, source: model}
- name: the default for a write where nothing is generated
  scenario: {generate: false}
  want: {line: default, outcome: simulated}
- name: the default for a read where nothing is generated
  tool: {effect: read}
  scenario: {generate: false}
  want: {line: default, outcome: blocked}
