name: fulfilment
owner: ops
start: payment
steps:
  payment:
    call: http
    with: {connection: partner, path: /payments}
    next: is_paid
  is_paid:
    if: steps.payment.body.paid = true
    then: has_location
    else: pause
    unknown: pause
  pause: {wait: 1d, next: payment}
  has_location:
    if: input.warehouse is not empty
    then: create
  create:
    call: http
    with: {connection: partner, method: POST, path: /fulfilments}
    on_failure: create
    next: tracking
  tracking:
    call: http
    with: {connection: partner, method: POST, path: /tracking}
    next: done
  done: {end: succeeded}
