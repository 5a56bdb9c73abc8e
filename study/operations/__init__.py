"""What commands do from end to end, by joining the rooms below."""
