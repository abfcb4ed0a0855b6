"""Adapters, ONNX graphs, named classes and pinned revisions."""

import json
import os
import shutil
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import onnxruntime
import peft
import pytest
import torch
import transformers

import textattack_certified as tac
from textattack_certified.stock.named import load_threat

from ..toys import every_string, run, tiny_encoder
from .varied import TABLE, texts, varied_classifier

TEXTS = texts(20, 4)
AUDIT = {"synonyms": TABLE, "bound": "exhaustive", "max_swaps": 1}


def with_adapter(base, folder, classes=3):
    """The adapter is saved as PEFT saves one, without a tokenizer or a configuration."""
    loader = transformers.AutoModelForSequenceClassification
    torch.manual_seed(1)
    model = loader.from_pretrained(base, num_labels=classes, ignore_mismatched_sizes=True)
    settings = peft.LoraConfig(task_type="SEQ_CLS", r=2, init_lora_weights=False)
    adapted = peft.get_peft_model(model, settings).eval()
    batch = transformers.AutoTokenizer.from_pretrained(base)(TEXTS, padding=True)
    with torch.no_grad():  # So that several classes occur.
        logits = adapted(**batch.convert_to_tensors("pt")).logits
        adapted.classifier.modules_to_save.default.bias -= logits.mean(dim=0)
    adapted.save_pretrained(folder)
    return adapted


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """It holds a classifier as `base`, `lora` and `onnx`."""
    root = tmp_path_factory.mktemp("saved")
    model, tokenizer = varied_classifier(root / "base")
    with_adapter(root / "base", root / "lora")
    tokenizer.save_pretrained(root / "onnx")
    model.config.save_pretrained(root / "onnx")
    inputs = dict(tokenizer(["a good film"], return_tensors="pt"))
    names = ["input_ids", "attention_mask", "token_type_ids"]
    torch.onnx.export(
        model,
        tuple(inputs[name] for name in names),
        root / "onnx" / "model.onnx",
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
        dynamo=False,
    )
    return root


def own_answers(root, form):
    """A function from a text to the class that the format's own library gives it."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(root / "base")
    if form == "lora":
        model = peft.AutoPeftModelForSequenceClassification.from_pretrained(root / "lora").eval()
        return lambda text: model(**tokenizer(text, return_tensors="pt")).logits.argmax().item()
    session = onnxruntime.InferenceSession(root / "onnx" / "model.onnx")
    return lambda text: session.run(None, dict(tokenizer(text, return_tensors="np")))[0].argmax()


@pytest.mark.parametrize("path", ["lora", "onnx", "onnx/model.onnx"])
def test_it_answers_as_its_library_does_and_is_audited_attacked_and_checked(root, path, cli):
    answer = own_answers(root, path[:4])
    predicted = [each.prediction for each in tac.predict(root / path, TEXTS)]
    assert predicted == list(map(answer, TEXTS)) and len(set(predicted)) > 1

    out = root / "results" / path.replace("/", "-")
    audited = tac.certify(tac.load(root / path), TEXTS, **AUDIT, out=out / "audit")
    threat = load_threat(TABLE).capped(1)
    robust = [len(set(map(answer, every_string(threat, text)))) == 1 for text in TEXTS]
    assert [each.verdict for each in audited] == [["falsified", "certified"][r] for r in robust]
    assert any(robust) and not all(robust)

    attacked = tac.attack(str(root / path), TEXTS, synonyms=TABLE, search="greedy", out=out / "a")
    broken = [each for each in attacked if each.counterexample]
    assert broken and all(answer(each.counterexample) != each.prediction for each in broken)
    for results in (out / "audit", out / "a"):
        assert tac.check(results).confirmed.total() == len(TEXTS)
        cli("check", results, "--model", root / path)
    with pytest.raises(tac.SoundnessError, match="fingerprint"):
        tac.check(audited, model=f"hf:{root / 'base'}")


def test_an_adapter_brings_the_head_that_its_base_lacks(tmp_path):
    base = tiny_encoder(tmp_path / "encoder", "bert")
    model = with_adapter(base, tmp_path / "lora", classes=4)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    own = model(**tokenizer(TEXTS[0], return_tensors="pt")).logits.softmax(-1).max().item()
    (record,) = tac.predict(tmp_path / "lora", TEXTS[:1], labels=list("abcd"))
    assert record.details["probability"] == pytest.approx(own, abs=1e-5)

    settings = peft.LoraConfig(r=2, target_modules=["query"])
    headless = peft.get_peft_model(transformers.AutoModel.from_pretrained(base), settings)
    headless.save_pretrained(tmp_path / "headless")
    with pytest.raises(tac.InputError, match="no trained classification layer"):
        tac.load(tmp_path / "headless")


def test_an_adapters_settings_are_part_of_its_identity(root, tmp_path):
    shutil.copytree(root / "lora", tmp_path / "lora")
    results = tac.predict(tmp_path / "lora", TEXTS[:2])
    path = tmp_path / "lora" / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"lora_alpha": 1}))
    with pytest.raises(tac.SoundnessError, match="fingerprint"):
        tac.check(results)


@pytest.mark.parametrize(
    ("form", "pattern", "content", "message"),
    [
        ("onnx", "tokenizer*", None, "tokenizer"),
        ("onnx", "model.onnx", b"", "Could not load"),
        ("onnx", "model.onnx", b"version https://git-lfs", "Could not load"),
        ("lora", "adapter_config.json", b"{", "Could not load"),
        ("lora", "adapter_config.json", b"{}", "Could not load"),
        ("lora", "adapter_model.safetensors", b"cut short", "Could not load"),
        ("lora", "adapter_model.safetensors", None, "Could not load"),
    ],
)
def test_a_damaged_folder_is_refused(root, tmp_path, form, pattern, content, message):
    for path in shutil.copytree(root / form, tmp_path / form).glob(pattern):
        path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(tac.InputError, match=message):
        tac.load(tmp_path / form)


def test_labels_on_the_command_line(cli, root, tmp_path):
    shutil.copytree(root / "onnx", tmp_path / "onnx", ignore=shutil.ignore_patterns("config.json"))
    given = ["predict", tmp_path / "onnx", "--text", TEXTS[0]]
    cli(*given, "--labels", "yes, maybe, no", "--out", tmp_path / "out")
    expected = ["yes", "maybe", "no"][own_answers(root, "onnx")(TEXTS[0])]
    assert tac.Results(tmp_path / "out")[0].prediction == expected
    cli("check", tmp_path / "out")
    assert "--labels has 2 names" in cli(*given, "--labels", "a,b", status=2).stderr


OLD, NEW = "a" * 40, "b" * 40
PROGRAM = """
import textattack_certified as tac

for name in ("me/model@v1", "me/model"):
    results = tac.predict(f"hf:{name}", ["good"], out=name.replace("/", "-"))
    print(name, results.summary["model"]["commit"], len(results.summary["model"]["labels"]))
print("confirmed", tac.check("me-model@v1").confirmed.total())
for name in ("me/gated", "me/model@v9"):
    try:
        tac.load(f"hf:{name}")
    except tac.InputError as error:
        print(error)
"""


def test_revisions_and_gated_models_on_a_loopback_hub(tmp_path):
    commits = {"v1": OLD, OLD: OLD, "main": NEW, NEW: NEW}
    for commit, classes in ((OLD, 2), (NEW, 3)):
        tiny_encoder(tmp_path / commit, "bert", classes)

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            repository, _, rest = self.path.partition("/resolve/")
            revision, _, name = rest.partition("/")
            commit = commits.get(revision, "none")
            path = tmp_path / commit / name
            status, code = (404, "EntryNotFound" if revision in commits else "RevisionNotFound")
            if "gated" in repository:
                status, code = 401, "GatedRepo"
            elif path.is_file() or "/tree/" in repository:
                status, code = 200, ""
            content = path.read_bytes() if path.is_file() else b"[]"
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", sha256(content).hexdigest()[:40])
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

    hub = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    variables = os.environ | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "NO_PROXY": "127.0.0.1",
    }
    try:
        printed = run(sys.executable, "-c", PROGRAM, cwd=tmp_path, env=variables)
    finally:
        hub.shutdown()
        hub.server_close()
    assert f"me/model@v1 {OLD} 2\nme/model {NEW} 3\nconfirmed 1\n" in printed
    gated, missing = [line for line in printed.splitlines() if "Could not load" in line]
    assert "hf auth login" in gated and "HF_TOKEN" in gated and "v9" in missing
