"""Fast ways to train a TextCNN and to search for its proofs. `proofs/` checks what they find.

The kernels are compiled by numba. `plain.py` computes the same in plain torch, and the tests hold
each kernel to it. Array shapes are written in brackets, with these words:

- A *slot* is what can stand at one position of a text: its own word, and the words that a swap can
  put there. Positions with the same choices share a slot (`batch.py`).
- A *feature* is one filter's output after max-pooling.
- A *term* is what one word adds to one filter at one offset of its window. A convolution's output
  is a sum of terms, its *window sum*.
- A *side* is one of three things that get pooled: the text as it is, and the lower and the upper
  bound over all swaps.
- A *block* is `LANES` consecutive features, which fill one SIMD vector (`simd.py`, `blocks.py`).
- A *panel* is `LANES` rows of a weight matrix, transposed so that it stays in the CPU's cache.

A kernel whose last arguments are `worker` and `count` does one part of a job (`threads.py`).
"""
