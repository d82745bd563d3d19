"""The trained model for collaboration: opportunity, strength, type and direction."""
