"""`python -m textattack_certified`, which is also what `accelerate launch -m` runs."""

from .cli import main

main()
