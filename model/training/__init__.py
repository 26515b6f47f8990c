"""Learning from labelled pictures, and measuring the result. Needs the `train` extra."""
