"""Jobs, incidents, audit, effects and connections. Core knows no domain."""
