"""The parts of the method for models from elsewhere, which it neither trains nor stores."""

from ..models.methods import Method

METHOD = Method(
    adapter="blackbox.loading.external_classifier",
    predictor="blackbox.jobs.predictor",
    certifier="blackbox.jobs.certifier",
    checker="blackbox.jobs.checker",
)
