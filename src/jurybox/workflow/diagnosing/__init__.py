"""Why answers fail."""
