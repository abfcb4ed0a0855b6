"""Fast ways to train a TextCNN and to search for its proofs. `proofs/` checks what they find.

`plain.py` computes the same in plain torch, and the tests hold each kernel to it. The shared
package `kernels` explains *slots*, *panels* and threads. Array shapes here also use these words:

- A *feature* is one filter's output after max-pooling.
- A *term* is what one word adds to one filter at one offset of its window. A convolution's output
  is a sum of terms, its *window sum*.
- A *side* is one of three things that get pooled: the text as it is, and the lower and the upper
  bound over all swaps.
- A *block* is `LANES` consecutive features, which fill one SIMD vector (`blocks.py`).
"""
