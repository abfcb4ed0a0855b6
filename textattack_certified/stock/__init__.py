"""TextAttack's recipes and a user's own `Attack`, as threat models."""
