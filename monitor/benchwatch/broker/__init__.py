"""Tools for a broker's traffic: discover it, check it, record it and play it back."""
