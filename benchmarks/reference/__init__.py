"""The manual's reference pages, which are written from the declarations of the options and the settings."""
