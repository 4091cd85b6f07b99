from nnlite.arrays import Array

def parse(
    text: bytes, delimiter: int, decimal: int, places: Array, numbers: Array, texts: Array
) -> int: ...
