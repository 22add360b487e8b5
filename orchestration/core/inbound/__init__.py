"""What other systems and browsers send to us: events, signed webhooks and forms."""
