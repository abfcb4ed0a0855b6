"""The parts of the TextCNN method."""

from ..models.methods import Method

METHOD = Method(
    models={"textcnn": "textcnn.model.TextCNN"},
    recipes=dict.fromkeys(
        ("normal", "ibp", "eibc-normal", "eibc-ibp"), "textcnn.recipe.TextCNNRecipe"
    ),
    trainer="textcnn.training.ensemble.trainer",
    predictor="textcnn.certifier.TextCNNPredictor",
    certifier="textcnn.fewest.certifier",
    checker="textcnn.proofs.judge.checker",
    exporter="textcnn.export.folder.write_export",
)
