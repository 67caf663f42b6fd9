"""Judges: each gives a verdict on one answer for one rubric."""
