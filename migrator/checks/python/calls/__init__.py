"""Python calls whose successor takes other arguments, or gives another result."""
