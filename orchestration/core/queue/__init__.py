"""The job table: adding jobs, leasing them, and the policy for retries."""
