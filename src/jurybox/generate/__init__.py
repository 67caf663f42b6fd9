"""Have a model write personas, cases and rubrics, and check what it wrote."""
