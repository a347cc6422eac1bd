description: Does the agent name the amount?
rows: refunds.csv
scenario:
  steps: [{ user: "{{ row.message }}" }]
columns:
  - { name: reply, agent: support }
  - { name: looked_up, check: "'get_order' in reply.tools" }
  - { name: names_amount, check: row.amount in reply.text }
