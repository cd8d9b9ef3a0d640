"""Training the network that proposes outlines. See train.py."""
