"""Checks and draws the workflows of n8n, AWS Step Functions and BPMN 2.0. It never runs them."""
