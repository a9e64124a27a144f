"""Parquet, NI TDMS and ASAM MDF, each read by its own library."""
