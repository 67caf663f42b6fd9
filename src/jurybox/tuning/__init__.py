"""Improve a judge against labels, and prove it on rows that played no part in that."""
