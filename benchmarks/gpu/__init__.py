"""How busy the reference models keep a GPU."""
