"""Working with a CVAT server through its REST API."""
