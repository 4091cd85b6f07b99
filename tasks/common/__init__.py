"""What the tasks share: readers, models, metrics, reports, plots and the command builder."""
