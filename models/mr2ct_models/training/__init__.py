"""Recipes, networks, losses, the training loop and export. Most of it needs PyTorch."""
