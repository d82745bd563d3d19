"""A language model that judges pairs with no training."""
