"""One page on a firm or a portfolio, as an HTML file that needs no network."""
