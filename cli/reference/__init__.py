"""Man pages and completion scripts, made from the click tree."""
