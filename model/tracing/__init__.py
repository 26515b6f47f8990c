"""From a crop and its prompt to rings, once for each method."""
