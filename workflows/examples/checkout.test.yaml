workflow: checkout.yaml
cases:
  - name: it is packed
    input: {order_id: 1, amount: 5, card: c}
    script: {packed: [event]}
    expect: {status: succeeded, requests: [{step: reserve}, {step: charge}]}
  - name: a declined card releases the stock
    input: {order_id: 2, amount: 5, card: c}
    script: {charge: [persistent]}
    expect:
      status: failed
      requests: [{step: reserve}, {step: charge}, {step: tell_ops}, {step: reserve.undo}]
