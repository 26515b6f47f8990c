"""The PyTorch definitions: the only place where a network is written.

A method marked "a step" is one that a runtime runs: tensors in by name, and a tuple of tensors out.
"""
