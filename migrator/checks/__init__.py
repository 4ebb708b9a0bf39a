"""The rules that need logic: one module or folder for each family in rules/."""
