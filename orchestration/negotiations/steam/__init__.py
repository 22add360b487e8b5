"""Steam's public formats: ids, inventories and prices. Nothing here uses the network."""
