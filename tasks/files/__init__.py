"""Users' files to arrays, and safe outputs. Nothing here knows of a model."""
