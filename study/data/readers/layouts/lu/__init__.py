"""The `.lu` files of LUIS and the Bot Framework."""
