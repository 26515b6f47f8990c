"""The Nuclio function: CVAT's requests in, CVAT's shapes out."""
