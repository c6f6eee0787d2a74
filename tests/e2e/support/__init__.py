"""What the end-to-end tests are built from. conftest.py turns these parts into fixtures."""
