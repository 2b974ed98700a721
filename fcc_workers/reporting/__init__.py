"""A verdict for people: as words, tables, a grid, plots and an HTML report."""
