name: shop-order
description: A paid Shopify order is totalled, checked, split by warehouse and shipped.
owner: ops
triggers:
  - {webhook: shop-orders, scheme: shopify, when: "input.financial_status = 'paid'"}
input:
  type: object
  required: [id, currency, total_line_items_price, line_items]
  properties:
    id: {type: integer, examples: [1001]}
    currency: {type: string, examples: [EUR]}
    total_line_items_price: {type: string, examples: ["59.70"]}
    line_items:
      type: array
      items:
        type: object
        required: [sku, price, quantity, fulfillment_service]
        properties:
          sku: {type: string, examples: [MUG]}
          price: {type: string, examples: ["19.90"]}
          quantity: {type: integer, examples: [3]}
          fulfillment_service: {type: string, examples: [north]}
start: total
steps:
  total:
    set:
      total: "{{ sum([number(line.price) * line.quantity for line in input.line_items]) }}"
    next: agrees
  agrees:
    if: vars.total = number(input.total_line_items_price)
    then: each_warehouse
    else: differs
    unknown: differs
  differs:
    end: failed
    reason: "Its lines come to {{ vars.total }}, but Shopify says {{ input.total_line_items_price }}."
    escalate: true
  each_warehouse:
    for_each: values(group_by(input.line_items, 'fulfillment_service'))
    do:
      start: ship
      steps:
        ship:
          call: http
          with:
            connection: partner
            method: POST
            path: /shipments
            body:
              shipment: "{{ input.id }}-{{ item[0].fulfillment_service }}"
              lines: "{{ [{sku: line.sku, quantity: line.quantity} for line in item] }}"
          key: "ship-{{ input.id }}-{{ item[0].fulfillment_service }}"
          idempotent: true
          next: shipped
        shipped: {end: succeeded, output: "{{ item[0].fulfillment_service }}"}
    next: done
  done:
    end: succeeded
    output:
      total: "{{ money(vars.total, input.currency) }}"
      warehouses: "{{ steps.each_warehouse }}"
