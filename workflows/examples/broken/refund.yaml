name: refund
owner: ops
start: refund
steps:
  refund:
    call: http
    with: {connection: partner, method: POST, path: /refunds}
    idempotent: true
    on_failure: look
    next: done
  look: {block: The refund failed, next: refund}
  done: {end: succeeded}
