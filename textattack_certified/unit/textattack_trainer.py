"""The DR loss inside TextAttack's own trainer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..smoothing.limits import refuse_typos
from ..smoothing.open_sets import sets_for
from ..smoothing.substitution import Substitution
from ..stock.choice import TableSource, ThreatChoice, ThreatSource
from ..support.errors import InputError
from ..support.interop import import_textattack
from .losses import DRLoss

textattack: Any = import_textattack()
Input = str | tuple[str, ...]


class DRTrainer(textattack.Trainer):
    """A `textattack.Trainer` that trains a Hugging Face classifier with `DRLoss`.

    Each text is paired with a random substitution of its words: the noise that `smooth` and
    `certify hf:NAME` apply. The loss's z is the input of the classifier's last linear layer.
    Training certifies nothing: smooth and certify the model afterwards, with the same table.

    Args:
        *args, **kwargs: Those of `textattack.Trainer`. The task must be classification.
        synonyms: The table, in any form that `certify` takes (`textattack`).
        threat: In place of a table, any threat of whole words that `certify` takes.
        loss: A `DRLoss` with settings of your own.

    Example:
        >>> import textattack, transformers
        >>> name = "google/bert_uncased_L-2_H-128_A-2"
        >>> bert = transformers.AutoModelForSequenceClassification.from_pretrained(name)
        >>> tokenizer = transformers.AutoTokenizer.from_pretrained(name, model_max_length=128)
        >>> wrapper = textattack.models.wrappers.HuggingFaceModelWrapper(bert, tokenizer)
        >>> rows = textattack.datasets.Dataset([("a good film", 1), ("a bad film", 0)])
        >>> settings = textattack.TrainingArgs(num_epochs=1, output_dir="runs/dr")
        >>> task = "classification"
        >>> trainer = tac.DRTrainer(wrapper, task, None, rows, rows, settings, synonyms="starter")
        >>> trainer.train()
    """

    def __init__(
        self,
        *args: Any,
        synonyms: TableSource | None = None,
        threat: ThreatSource | None = None,
        loss: DRLoss | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        model = self.model_wrapper.model
        classes = getattr(getattr(model, "config", None), "num_labels", None)
        layers = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
        if self.task_type != "classification" or not layers or layers[-1].out_features != classes:
            raise InputError(
                "DRTrainer needs a Hugging Face classifier that ends in a linear layer."
            )
        chosen = ThreatChoice(threat, synonyms).resolve()
        refuse_typos(chosen, "DRTrainer")
        self._noise = Substitution(sets_for(chosen), chosen.words, None)
        self._head = layers[-1]
        self._loss = loss or DRLoss()
        self._rng = np.random.default_rng(self.training_args.random_seed)

    def training_step(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        batch: tuple[Sequence[Input], Tensor, Tensor],
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The DR loss of a batch, the predictions on its clean texts, and its targets.

        `train` calls this for each batch: see the class's example.

        Args:
            model: The classifier.
            tokenizer: Its tokenizer.
            batch: Texts, their class numbers, and whether each is adversarial.
        """
        texts, targets, _ = batch
        noisy = [self._perturbed(text) for text in texts]
        model = getattr(model, "module", model)  # DataParallel would hide z on other devices.
        inputs = tokenizer([*texts, *noisy], padding=True, truncation=True, return_tensors="pt")
        seen: list[Tensor] = []
        with self._head.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
            logits = model(**inputs.to(model.device)).logits
        clean, perturbed = seen[-1].chunk(2)
        loss = self._loss(clean, perturbed, self._head, targets.to(model.device))
        return loss, logits[: len(texts)].argmax(-1).cpu(), targets

    def _perturbed(self, text: Input) -> Any:
        if isinstance(text, str):
            return self._noise.draw(text, 1, self._rng)[0]
        return tuple(map(self._perturbed, text))
