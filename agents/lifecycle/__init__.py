"""What happens to a space's records over time: each step reads the record store, and writes it once."""
