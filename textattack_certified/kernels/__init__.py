"""What all kernels share: their compiler, their threads, SIMD vectors, batches and products.

A kernel is a function that numba compiles (`compiling.py`). Array shapes are written in brackets,
with these words:

- A *slot* is what can stand at one position of a text: its own word, and the words that a swap can
  put there. Positions with the same choices share a slot (`batch.py`).
- A *panel* is `LANES` rows of a weight matrix, transposed so that it stays in the CPU's cache
  (`products.py`). `LANES` floats fill one SIMD vector (`simd.py`).

A kernel whose last arguments are `worker` and `count` does one part of a job (`threads.py`).
"""
