"""What the live page and the reports share: their scripts, styles and picture of the network."""
