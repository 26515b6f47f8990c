"""Simulated annotators, and the measures of how well they are served."""
