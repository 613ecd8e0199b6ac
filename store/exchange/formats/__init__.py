"""One module for each format that is imported or exported."""
