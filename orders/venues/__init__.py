"""Where orders are placed. Each kind of venue can place, look up and cancel by client order id."""
