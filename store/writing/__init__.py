"""From what a caller asks for to stored records. `checks` has every rule about a new record."""
