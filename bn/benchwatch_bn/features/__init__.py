"""What is read from a stream of steps: the operating points' past, maps, departures, windows."""
