name: invoice
owner: ops
start: send
steps:
  send:
    call: http
    with: {connection: partner, method: POST, path: /invoices}
    idempotent: true
    on_failure: pause
    next: done
  pause: {wait: 5m, next: send}
  done: {end: succeeded}
