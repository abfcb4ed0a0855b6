"""The parts of UniT. Its votes are drawn and checked as any smoothed model's are."""

from ..models.methods import Method

METHOD = Method(
    models={
        "unit-substitution": "unit.substitution.SubstitutionModel",
        "unit-gaussian": "unit.gaussian.GaussianModel",
    },
    recipes={
        "unit-substitution": "unit.recipe.SubstitutionRecipe",
        "unit-gaussian": "unit.recipe.GaussianRecipe",
    },
    trainer="unit.training.gaussian.trainer",
    predictor="smoothing.jobs.SmoothedPredictor",
    certifier="smoothing.jobs.SmoothedCertifier",
    checker="smoothing.judge.checker",
)
