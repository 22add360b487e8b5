workflow: billing.yaml
cases:
  - name: the invoices that are due are fetched
    script: {fetch: [{ok: {body: {items: [{invoice: A}, {invoice: B}]}}}]}
    expect: {output: [A, B]}
  - {name: given invoices are used, input: {invoices: [{invoice: C}]}, expect: {output: [C]}}
