"""What a check is given, and the helpers that checks share."""
