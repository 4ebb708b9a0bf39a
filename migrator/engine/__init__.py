"""From rules to written files: the catalogue, the planner and the writer."""
