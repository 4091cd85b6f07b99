"""Each paper's recipe to the letter, its baselines and its experiments."""
