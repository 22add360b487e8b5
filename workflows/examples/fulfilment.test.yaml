workflow: fulfilment.yaml
cases:
  - name: a missing location is asked for
    input: {order_id: 1}
    script:
      payment: [{ok: {body: {paid: true}}}]
      ask_for_location: [{resume: {input.warehouse: north}}]
    expect:
      status: succeeded
      requests: [{step: payment}, {arguments: {body: {warehouse: north}}}, {step: tracking}]
  - name: an unpaid order goes to a person after three days
    input: {order_id: 2, warehouse: north}
    script: {payment: [{ok: {body: {paid: false}}}], unpaid: [resume]}
    expect: {status: cancelled}
