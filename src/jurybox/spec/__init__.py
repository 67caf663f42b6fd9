"""A project's settings and cases, as plain data."""
