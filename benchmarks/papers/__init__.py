"""Why a stored run differs from its paper, and the spaces behind the BERT-base tables of docs/results.md."""
