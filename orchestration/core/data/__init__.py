"""What becomes of stored data: retention, erasure and export."""
