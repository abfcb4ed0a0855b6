"""A TextCNN trained with EIBC and IBP (Wang et al. 2023), and its exact verifier."""
