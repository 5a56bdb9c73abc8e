"""Loading an exported model, and asking it about texts. It needs neither Ray nor DeepSpeed."""
