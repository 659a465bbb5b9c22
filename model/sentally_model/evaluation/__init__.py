"""How good a model is: the measures, the ways of holding examples out, and the search for better settings."""
