"""Running the networks, and the files that they come from."""
