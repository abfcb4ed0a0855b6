"""Distillation: a pretrained teacher labels more texts for a student to train on."""
