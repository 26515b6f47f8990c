"""The command line, and putting the function beside a CVAT server."""
