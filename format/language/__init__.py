"""Words, sentences, dates and numbers, as every part of Pail reads them."""
