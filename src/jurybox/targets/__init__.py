"""Targets: the ways to call the application under test."""
