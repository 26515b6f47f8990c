"""The script that runs in CVAT's page."""
