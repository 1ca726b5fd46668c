"""From a clinic's MR and CT exports to training pairs. No PyTorch."""
