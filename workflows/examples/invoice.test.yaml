workflow: invoice.yaml
cases:
  - name: a timeout is resent
    input: {invoice: INV-1, amount: "9.50"}
    script: {send: [unknown, ok]}
    expect:
      status: succeeded
      requests:
        - {arguments: {body: {invoice: INV-1, amount: "9.50"}}}
        - {arguments: {body: {invoice: INV-1, amount: "9.50"}}}
