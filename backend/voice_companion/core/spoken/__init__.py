"""The words for what is written in figures and signs."""
