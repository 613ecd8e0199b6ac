"""Links between subjects, and the upkeep that mends them."""
