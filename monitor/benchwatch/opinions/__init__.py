"""Second opinions and sensor rankings, as the CLI prints them."""

from benchwatch.opinions.comparison import print_comparison

__all__ = ["print_comparison"]
