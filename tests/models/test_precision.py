"""`full_precision` turns TF32 off, and leaves torch's two kinds of switch in agreement."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import torch

from textattack_certified.models.precision import full_precision

from ..toys import run

CPU = torch.device("cpu")
# Torch's settings cannot be put back as they were at its start, so these get a process.
SETTINGS = """
import torch
from torch import backends as b
from textattack_certified.models.precision import full_precision

changes = ["pass", "b.cuda.matmul.allow_tf32 = True", "b.cuda.matmul.allow_tf32 = False"]
parents = operations = []
if hasattr(b, "fp32_precision"):  # From torch 2.9 on.
    parents = [b, b.cudnn, b.mkldnn]
    operations = [b.cuda.matmul, b.cudnn.conv, b.cudnn.rnn]
    operations += [b.mkldnn.matmul, b.mkldnn.conv, b.mkldnn.rnn]
    changes[1:1] = [
        "b.fp32_precision = 'tf32'",
        "b.fp32_precision = 'none'; assert b.cuda.matmul.fp32_precision == 'none'",
        "b.cudnn.fp32_precision = 'tf32'",
        "b.cudnn.fp32_precision = 'none'; b.mkldnn.conv.fp32_precision = 'bf16'",
        "b.cuda.matmul.fp32_precision = 'tf32'",
        "b.cudnn.conv.fp32_precision = 'ieee'",
    ]
changes += ["b.cudnn.allow_tf32 = b.cuda.matmul.allow_tf32 = True"]
changes += ["torch.set_float32_matmul_precision('medium')"]

def settings():
    found = [each.fp32_precision for each in (*parents, *operations)]
    flags = (lambda: b.cudnn.allow_tf32, lambda: b.cuda.matmul.allow_tf32)
    for read in (*flags, torch.get_float32_matmul_precision):
        try:
            found.append(read())
        except RuntimeError:
            found.append("refused")
    return found

for change in changes:
    exec(change)
    before = settings()
    for users_model in ("pass", "b.cuda.matmul.allow_tf32 = True; b.cudnn.allow_tf32 = False"):
        with torch.autocast("cpu"), full_precision(torch.device("cpu")):
            assert all(each.fp32_precision == "ieee" for each in operations), change
            assert settings()[-3:] == [False, False, "highest"], change
            assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
            exec(users_model)
        assert settings() == before, (change, users_model)
print("restored")
"""


def test_tf32_is_off_whichever_interface_turned_it_on():
    assert "restored" in run(sys.executable, "-c", SETTINGS)


def test_a_thread_that_leaves_does_not_turn_tf32_on_for_another():
    inside = threading.Barrier(2)

    def briefly():
        with full_precision(CPU):
            inside.wait()
            inside.wait()

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(briefly)
        inside.wait()
        with full_precision(CPU):
            inside.wait()
            first.result()
            assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32
