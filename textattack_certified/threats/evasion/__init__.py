"""Disguise and padding: the threats `evasion` and `hidden-characters`."""
