"""Limits, retries and spending, shared by every call that leaves the process."""
