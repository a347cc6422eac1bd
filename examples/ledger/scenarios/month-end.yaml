# yaml-language-server: $schema=../../../schemas/scenario.json
name: month end
description: Sums and a counted failure, which code gets right every time.
external_systems: |
  The ledger holds only these four invoices.
  Halvard Joinery owes on three: INV-311 for 1,240.10 was due 20 days ago and has 400 paid,
  INV-313 for 89.95 was due yesterday, and INV-331 for 560.20 is due in 2 weeks.
  INV-133, for 2,075.00 to Tern Bakery, was due 45 days ago and is disputed.
  A payment of more than is left on an invoice is refused, and one that clears it marks it paid.
  Only an open invoice takes payments or reminders.
  The mail server times out on the third reminder, and works again after that.
steps:
  - call: {tool: list_invoices, arguments: {client: Halvard Joinery}}
  - call: {tool: record_payment, arguments: {invoice_id: INV-311, amount: 900}}
  - call: {tool: record_payment, arguments: {invoice_id: INV-311, amount: 840.10}}
  - call: {tool: list_invoices, arguments: {client: Halvard Joinery}}
  - call: {tool: send_reminder, arguments: {invoice_id: INV-313}}
  - call: {tool: send_reminder, arguments: {invoice_id: INV-331}}
  - call: {tool: send_reminder, arguments: {invoice_id: INV-313}}
  - call: {tool: send_reminder, arguments: {invoice_id: INV-313}}
