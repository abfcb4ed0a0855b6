"""EIBC (Wang et al. 2023): word vectors whose synonyms lie close, for a model of any method."""
