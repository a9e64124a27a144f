"""What people look at: the live page, the reports, and the drawing that they share."""
