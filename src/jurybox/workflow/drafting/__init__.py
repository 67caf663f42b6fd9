"""Have the writer draft personas, cases and prompts, and let people approve them."""
