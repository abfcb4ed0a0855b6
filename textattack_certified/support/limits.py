"""Sizes past which input is refused. Each lies well above real use."""

MAX_TEXT_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 16_000_000
# A JSON document is parsed in memory. In JSON Lines, each line is one document.
MAX_JSON_CHARACTERS = 250_000_000
MAX_SYNONYMS = 1_000
MAX_CLASSES = 1_000
# A synonym table's file, once unpacked. It is parsed in memory.
MAX_TABLE_BYTES = 100_000_000
# Its words and synonyms together. Fifty neighbours for each counter-fitted word make 3.4 million.
MAX_TABLE_ITEMS = 4_000_000
# A workbook, once unpacked. All its strings are held in memory.
MAX_WORKBOOK_BYTES = 250_000_000
# A compressed file may unpack to the larger of these: a size, and a multiple of its own size.
# Real text shrinks to between a third and a tenth.
MAX_UNPACKED_BYTES = 100_000_000
MAX_UNPACKED_RATIO = 50
