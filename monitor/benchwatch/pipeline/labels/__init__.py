"""Where labels come from: people, commissioning and the bench's own signal."""
