"""Making gold: mining pairs, and turning blind votes on them into labels."""
