workflow: reconcile.yaml
cases:
  - name: a payout that the books lack is reported
    input: {books: {file: file_00000000000000000000000000000000, name: books.csv}, send_to: a@example.com}
    script:
      payouts: [{ok: {items: [{id: po_1, amount: 500}, {id: po_2, amount: 250}], pages: 1}}]
      books: [{ok: {rows: [{payout: po_1, amount: "5.00"}]}}]
    expect:
      status: succeeded
      requests:
        - step: payouts
        - step: books
        - arguments: {rows: [{payout: po_2, paid: 2.50, booked: 0}]}
        - arguments: {subject: 1 of 2 payouts differ from the books}
