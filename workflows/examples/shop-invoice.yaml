name: shop-invoice
description: An unpaid invoice is chased at 09:00 on business days, until Stripe says that it is paid.
owner: ops
triggers:
  - {webhook: shop-invoices, scheme: stripe, when: "input.type = 'invoice.finalized'"}
  - webhook: shop-payments
    scheme: stripe
    when: input.type = 'invoice.paid'
    event: {name: invoice-paid, key: "{{ input.data.object.id }}"}
start: next_morning
steps:
  next_morning:
    set:
      chase_at: "{{ at(add_business_days(date(now(), 'Europe/Berlin'), 1, 'DE'), '09:00', 'Europe/Berlin') }}"
    limit: {visits: 10, within: 30d, then: unpaid}
    next: await_payment
  await_payment:
    wait_for: invoice-paid
    key: "{{ input.data.object.id }}"
    timeout: "{{ max(1, ceil(seconds_between(now(), vars.chase_at))) }}s"
    next: done
    on_timeout: chase
  chase:
    call: http
    with:
      connection: partner
      method: POST
      path: /mail
      body:
        address: "{{ input.data.object.customer_email }}"
        text: "Please pay {{ money(from_minor(input.data.object.amount_due, input.data.object.currency), input.data.object.currency) }}."
    key: "chase-{{ input.data.object.id }}-{{ vars.chase_at }}"
    idempotent: true
    next: next_morning
  unpaid:
    end: failed
    reason: "Invoice {{ input.data.object.id }} is still unpaid after ten reminders."
    escalate: true
  done: {end: succeeded}
