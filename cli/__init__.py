"""The `splitgcn` command: one file for each group of commands. Each imports its work when it runs."""
