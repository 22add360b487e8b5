name: reconcile
description: Every payout in the provider's list is compared with the books, and the differences are mailed.
owner: ops
input:
  type: object
  required: [books, send_to]
  properties:
    books: {format: file, description: A CSV or XLSX file with the columns payout and amount.}
    send_to: {type: string, format: email, examples: [accounts@example.com]}
start: payouts
steps:
  payouts:
    call: http
    with:
      connection: partner
      path: /payouts
      pages:
        items: result.body.data
        query: {starting_after: "{{ result.body.data[-1].id }}"}
        until: not result.body.has_more
    next: books
  books:
    call: table.read
    with: {file: "{{ input.books }}", columns: [payout, amount]}
    next: totals
  totals:
    set:
      paid: "{{ group_by(steps.payouts.items, 'id') }}"
      booked: "{{ group_by(steps.books.rows, 'payout') }}"
    next: compare
  compare:
    set:
      differences: >-
        {{ [row for row in [
          {payout: id,
           paid: sum([from_minor(each.amount, 'EUR') for each in vars.paid[id] ?? []]),
           booked: sum([number(each.amount) for each in vars.booked[id] ?? []])}
          for id in unique(concat(keys(vars.paid), keys(vars.booked)))
        ] if row.paid != row.booked] }}
    next: report
  report:
    call: table.write
    with: {rows: "{{ vars.differences }}", name: differences.csv, columns: [payout, paid, booked]}
    next: send
  send:
    call: email.send
    with:
      connection: mail
      from: Reconciliation <console@example.com>
      to: "{{ input.send_to }}"
      subject: "{{ length(vars.differences) }} of {{ length(steps.payouts.items) }} payouts differ from the books"
      text: "The list is attached. It was made from {{ input.books.name }}."
      attachments: "{{ steps.report }}"
    next: done
  done:
    end: succeeded
    output: {differences: "{{ vars.differences }}", report: "{{ steps.report }}"}
