"""The network, one file for each idea."""
