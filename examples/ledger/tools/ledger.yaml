- name: list_invoices
  description: A client's invoices, oldest first, and what the client still owes on them in all.
  effect: read
  parameters:
    type: object
    properties:
      client: {type: string, description: The client's name}
      overdue_only: {type: boolean}
    required: [client]
  response_schema:
    type: object
    properties:
      invoices:
        type: array
        items: &invoice
          type: object
          properties:
            invoice_id: {type: string}
            client: {type: string}
            amount: {type: number, minimum: 0}
            paid: {type: number, minimum: 0}
            due_on: {type: string, format: date}
            status: {enum: [open, paid, disputed]}
          required: [invoice_id, client, amount, paid, due_on, status]
      owed: {type: number, minimum: 0}
    required: [invoices, owed]

- name: record_payment
  description: Book a payment against an invoice, and return the invoice.
  effect: write
  parameters:
    type: object
    properties:
      invoice_id: {type: string}
      amount: {type: number, exclusiveMinimum: 0}
    required: [invoice_id, amount]
  response_schema: *invoice

- name: send_reminder
  description: Email the client a reminder for an invoice.
  effect: write
  parameters:
    type: object
    properties:
      invoice_id: {type: string}
    required: [invoice_id]
  response_schema:
    type: object
    properties:
      reminder_id: {type: string}
      invoice_id: {type: string}
      amount_due: {type: number, minimum: 0}
    required: [reminder_id, invoice_id, amount_due]
