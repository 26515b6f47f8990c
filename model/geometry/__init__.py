"""Crops, rings, rasters, outlines and prompts. No network is involved."""
