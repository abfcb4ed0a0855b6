"""Loading a classifier as people save one: whole, as a PEFT adapter, or in ONNX."""

import json
import re
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ...models.loading import ADAPTER_CONFIG, onnx_files
from ...support.errors import InputError
from ...support.huggingface import Source, check_is_classifier
from .onnx_graph import load_graph

# The last layer of a head for sequence classification, which has a row for each class.
_HEAD = re.compile(r"\.(classifier|score|out_proj|logits_proj)\.weight$")
_TORCH_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")


class Loaded(NamedTuple):
    model: Any
    tokenizer: Any
    commit: str | None


def load_classifier(name: str) -> Loaded:
    """The model is in float32 and in evaluation mode. One without a trained head is refused."""
    if graph := _onnx_file(Path(name)):
        return Loaded(
            *load_graph(graph, _extra("onnx", "export"), _extra("onnxruntime", "export")), None
        )
    source = Source(name)
    if adapter := source.file(ADAPTER_CONFIG):
        model, tokenizer = _with_adapter(source, Path(adapter))
    else:
        source.file("config.json")
        model, untrained = _with_head(source, source.config())
        _refuse_untrained(name, untrained)
        tokenizer = source.tokenizer()
    return Loaded(model.float().eval(), tokenizer, source.commit)


def _onnx_file(path: Path) -> Path | None:
    """A folder that also has torch's weights stands for those."""
    if any(any(path.glob(pattern)) for pattern in _TORCH_WEIGHTS):
        return None
    graphs = onnx_files(path)
    if len(graphs) > 1:
        raise InputError(f"{path} has several models in ONNX. Give one, such as {graphs[0]}.")
    return graphs[0] if graphs else None


def _extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f'This model needs {module}. In the project\'s folder, run: pip install ".[{extra}]"'
        ) from None


def _with_head(source: Source, config: Any, **options: Any) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that its files do not give."""
    check_is_classifier(config, f"'{source.name}'", config.architectures or [])
    with source.loading() as hub:
        model, info = hub.AutoModelForSequenceClassification.from_pretrained(
            source.name, config=config, output_loading_info=True, **source.options, **options
        )
    return model, [*info["missing_keys"], *info["mismatched_keys"]]


def _refuse_untrained(name: str, untrained: Collection[str]) -> None:
    if untrained:
        raise InputError(
            f"'{name}' has no trained classification layer (it lacks {min(untrained)}), so its "
            "answers would be random. Give a model that was fine-tuned for text classification."
        )


def _with_adapter(source: Source, settings_file: Path) -> tuple[Any, Any]:
    """The classes and the tokenizer are the adapter's if it has its own, and else its base's."""
    peft = _extra("peft", "peft")
    where = {key: source.options[key] for key in ("revision", "cache_dir")}
    with source.loading():
        settings = json.loads(settings_file.read_bytes())
        name, revision = settings.pop("base_model_name_or_path"), settings.get("revision")
        base = Source(f"{name}@{revision}" if revision else name)
        weights = peft.load_peft_weights(source.name, "cpu", **where)
    config = (source if source.file("config.json") else base).config()
    for key in filter(_HEAD.search, weights):
        if len(weights[key]) != config.num_labels:
            config.num_labels = len(weights[key])
    model, untrained = _with_head(base, config, ignore_mismatched_sizes=True)
    _refuse_untrained(
        source.name, [key for key in untrained if f"base_model.model.{key}" not in weights]
    )
    tokenizer = (source if source.file("tokenizer_config.json") else base).tokenizer()
    with source.loading():
        if len(tokenizer) > model.get_input_embeddings().num_embeddings:
            model.resize_token_embeddings(len(tokenizer))
        model = peft.PeftModel.from_pretrained(model, source.name, **where)
    model.config.adapter = json.dumps(settings, sort_keys=True)  # They decide answers too.
    return model, tokenizer
