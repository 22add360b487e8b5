"""BPMN 2.0 diagrams."""
