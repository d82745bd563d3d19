"""The default model for supply and competitor links."""
