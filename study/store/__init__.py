"""A study folder: `study.json`, and tables of Arrow files that are written once and never changed."""
