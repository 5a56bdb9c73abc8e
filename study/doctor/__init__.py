"""`study doctor`: whether a study would run on each node, found out by trying."""
