workflow: shop-invoice.yaml
cases:
  - name: it is chased once, and then paid
    input: {data: {object: {id: in_1, customer_email: a@example.com, amount_due: 1990, currency: eur}}}
    script: {await_payment: [timeout, event]}
    expect: {status: succeeded, requests: [{step: chase}]}
  - name: ten reminders are the most
    input: {data: {object: {id: in_2, customer_email: a@example.com, amount_due: 1990, currency: eur}}}
    expect: {status: failed}
