"""Reading and writing tables in every supported file format."""
