/// <reference path="../handlers.d.ts" />
// Written by the model openai/claude through `mockwright compile`. Edit it freely.

function remaining(invoice) {
  return money(invoice.amount - invoice.paid);
}

function loadOpenInvoice(db, id) {
  const invoice = db.get('invoices', id);
  // The ledger holds only these four invoices.
  if (!invoice) fail(`Invoice ${id} not found.`, 404);
  // Only an open invoice takes payments or reminders.
  if (invoice.status !== 'open') fail(`Invoice ${id} is ${invoice.status}.`, 409);
  return invoice;
}

function list_invoices(args, db, call) {
  const client = args.client.trim().toLowerCase();
  // From the tool's description
  const invoices = db.list('invoices')
    .map(([, invoice]) => invoice)
    .filter(invoice => invoice.client.toLowerCase() === client)
    .filter(invoice => !args.overdue_only || (invoice.status !== 'paid' && invoice.due_on < today()))
    .sort((a, b) => Date.parse(a.due_on) - Date.parse(b.due_on));
  const owed = money(invoices.reduce((sum, invoice) => sum + remaining(invoice), 0));
  return { invoices, owed };
}

function record_payment(args, db, call) {
  const invoice = loadOpenInvoice(db, args.invoice_id);
  const amount = money(args.amount);
  // A payment of more than is left on an invoice is refused, and one that clears it marks it paid.
  if (amount > remaining(invoice)) fail(`The payment exceeds the balance of ${remaining(invoice).toFixed(2)}.`, 422);
  invoice.paid = money(invoice.paid + amount);
  if (remaining(invoice) === 0) invoice.status = 'paid';
  return db.put('invoices', invoice.invoice_id, invoice);
}

function send_reminder(args, db, call) {
  // The mail server times out on the third reminder, and works again after that.
  if (call.ordinal === 3) fail('The mail server timed out.', 504);
  const invoice = loadOpenInvoice(db, args.invoice_id);
  const reminder_id = db.newId('reminders', 'REM-');
  return db.put('reminders', reminder_id, { reminder_id, invoice_id: invoice.invoice_id, amount_due: remaining(invoice) });
}
