name: shop-refund
description: Returned goods are refunded less a 5% fee, in the currency's smallest unit.
owner: ops
triggers:
  - {webhook: shop-refunds, scheme: shopify}
start: work_out
steps:
  work_out:
    set:
      goods: "{{ sum([number(back.line_item.price) * back.quantity for back in input.refund_line_items]) }}"
      currency: "{{ input.transactions[0].currency }}"
    next: less_fee
  less_fee:
    set:
      minor: "{{ round(to_minor(vars.goods, vars.currency) * 0.95) }}"
    next: refund
  refund:
    call: http
    with:
      connection: partner
      method: POST
      path: /refunds
      body: {refund: "{{ input.id }}", amount: "{{ vars.minor }}", currency: "{{ vars.currency }}"}
    key: "shop-refund-{{ input.id }}"
    idempotent: true
    on_failure: refused
    next: done
  refused:
    end: failed
    reason: "Refund {{ input.id }} was not paid. {{ failures.refund.message }}."
    escalate: true
  done:
    end: succeeded
    output:
      refunded: "{{ money(from_minor(vars.minor, vars.currency), vars.currency) }}"
