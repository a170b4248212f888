"""Files in, models and side data out."""
