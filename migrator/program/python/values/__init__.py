"""What a Python expression is: a tensor, an array or a number, of which dtype, and where."""
