workflow: shop-order.yaml
cases:
  - name: each warehouse ships its own lines
    input:
      id: 1001
      currency: EUR
      total_line_items_price: "64.70"
      line_items:
        - {sku: MUG, price: "19.90", quantity: 3, fulfillment_service: north}
        - {sku: PEN, price: "5.00", quantity: 1, fulfillment_service: south}
    expect:
      requests:
        - arguments: {body: {shipment: 1001-north, lines: [{sku: MUG, quantity: 3}]}}
        - arguments: {body: {shipment: 1001-south, lines: [{sku: PEN, quantity: 1}]}}
  - name: a total that disagrees ships nothing
    input: {id: 1002, currency: EUR, total_line_items_price: "1.00", line_items: []}
    expect: {status: failed, requests: []}
