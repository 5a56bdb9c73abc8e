"""Taking runs and searches out of a study."""
