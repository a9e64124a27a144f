"""The fitted distributions, and how well a step fits them."""
