"""Export profiles to archives, and import them."""
