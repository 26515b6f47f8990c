"""Labelled objects and generated drawings, as augmented training crops."""
