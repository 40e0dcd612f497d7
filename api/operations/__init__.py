"""What an operator does to a deployment. These work on the stores directly, for every tenant."""
