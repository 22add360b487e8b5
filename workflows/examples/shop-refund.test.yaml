workflow: shop-refund.yaml
cases:
  - name: a fee of five per cent is kept
    input: {id: 7, transactions: [{currency: EUR}], refund_line_items: [{quantity: 2, line_item: {price: "10.00"}}]}
    expect: {status: succeeded, requests: [{arguments: {body: {amount: 1900}}}]}
  - name: a refusal is escalated
    input: {id: 8, transactions: [{currency: EUR}], refund_line_items: []}
    script: {refund: [persistent]}
    expect: {status: failed, path: [work_out, less_fee, refund, refused]}
