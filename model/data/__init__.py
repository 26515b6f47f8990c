"""Labelled objects, from the files that people keep them in."""
