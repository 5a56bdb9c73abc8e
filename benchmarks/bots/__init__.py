"""How well a model does on small bots: public ones, and practice bots cut from training files."""
