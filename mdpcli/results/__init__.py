"""What each command returns: its numbers, and the report that shows them."""
