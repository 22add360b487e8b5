"""A small OpenAPI file, with a schema that refers to itself."""

from orchestration.core.outbound import connections
from orchestration.core.outbound.openapi import services

SHOP = """\
openapi: 3.1.0
info: {title: Shop}
servers: [{url: "https://shop.example/v2"}]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: Lists the café's orders
      parameters:
        - {name: tags, in: query, explode: false, schema: {type: array}}
        - {name: X-Shop, in: header, schema: {type: [integer, "null"]}}
      responses:
        200:
          content:
            application/json:
              example: [{sku: NO}]
    post:
      operationId: createOrder
      requestBody:
        required: true
        content: &order
          application/json: {schema: {$ref: "#/components/schemas/Order"}}
      responses:
        201: {content: *order}
  /orders/{id}:
    parameters: &by_id
      - {name: id, in: path, schema: {type: string}}
    get: {}
  /orders/{id}/refunds:
    parameters: *by_id
    post:
      operationId: refund
      summary: Gives money back
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              required: [amount]
              properties: {amount: {type: integer}, meta: {type: object}}
components:
  schemas:
    Order:
      required: [sku]
      properties:
        sku: {type: string}
        status: {enum: [open, paid]}
        parent: {$ref: "#/components/schemas/Order"}
"""


def import_api(engine, text=SHOP):
    partner = connections.find_connection("partner")
    services.import_api(connection=partner, raw=text.encode(), name="api", actor=engine.actor)
