# yaml-language-server: $schema=../../../schemas/table.json
rows: refunds.csv
scenario:
  external_systems: "{{ row.facts }}"
  steps: [{user: "{{ row.message }}"}]
columns:
  - {name: reply, agent: support}
  - {name: refunded, check: "'refund_order' in reply.tools"}
  - {name: mentions_amount, check: row.amount in reply.text}
