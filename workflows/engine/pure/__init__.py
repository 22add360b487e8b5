"""The state machine that workers and the simulator share. It has no clock, database or I/O."""
