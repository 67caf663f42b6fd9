"""Passages and retrieval."""
