"""From a prompt to an outline, on arrays: the predictor and each method's steps."""
