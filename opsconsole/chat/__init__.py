"""Deciding from Slack and Telegram: the order chat, and approvals with buttons."""
