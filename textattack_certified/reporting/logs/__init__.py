"""The CSV logs of stock TextAttack: reading them, and finding the model that each attacked."""
