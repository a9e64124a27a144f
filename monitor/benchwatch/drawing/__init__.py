"""What the live page and the replay report share: their scripts, styles and timeline."""
