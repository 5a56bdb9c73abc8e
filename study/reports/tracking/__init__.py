"""`--track`: a copy of a study's curves and scores for TensorBoard or MLflow.

Ray Tune's own loggers would not serve: its trials are our jobs, each of several runs, and small work starts no Tune.
"""
