"""The parts of the filter method."""

from ..models.methods import Method

METHOD = Method(
    models={"filter": "filter.model.Filter"},
    recipes={"filter": "filter.recipe.FilterRecipe"},
    trainer="filter.training.trainer.FilterTrainer",
    predictor="runs.predictor.Predictor",
    certifier="filter.certifier.FilterCertifier",
    checker="filter.judge.checker",
    exporter="filter.export.write_export",
    proves_disguise=True,
)
