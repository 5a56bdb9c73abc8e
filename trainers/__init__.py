"""Encoders, losses and detectors. Usable alone: nothing here knows of Ray, Optuna or a study folder."""
