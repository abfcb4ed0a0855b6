"""All that a TextCNN's verdict rests on, besides the threat model. Plain NumPy, in float64.

The *margin* of a text is the logit of its own class less that of a rival class. A text is certified
if a lower bound on every margin, over all the texts that swaps can make, exceeds the allowance for
rounding. Read the files in this order:

    network     the model, and that allowance
    vocabulary  from a token and its swaps to rows of the embedding
    interval    from a box around the pooled features to a bound on each margin
    ibp         that box as the EIBC paper finds it
    window      the tightest such box
    linear      a tighter bound, which can also use a cap on swaps
    tree        a proof by cases, with that bound for each case
    judge       from a record to the proof that it names

Equation numbers are those of EIBC: Wang et al. 2023, "Robustness-Aware Word Embedding Improves
Certified Robustness to Adversarial Word Substitutions".
"""
