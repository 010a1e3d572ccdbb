"""One construct for each unit of the stack."""
