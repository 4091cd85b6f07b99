"""The signal pipeline."""
