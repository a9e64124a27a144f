"""Learners and models of format 1, opened in the present form."""
