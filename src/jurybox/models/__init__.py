"""The one door to language models, hosted or built in."""
