"""Sentence vectors for `nnlite emotion --features`, from all-MiniLM-L6-v2.

    pip install sentence-transformers
    python examples/sentence_vectors.py talks.csv -o talks.npy

sentence-transformers brings PyTorch, which nnlite itself never needs. The model, about 90 MB,
is downloaded from Hugging Face on first use.
"""

import argparse

import numpy as np

from nnlite import NnliteError
from nnlite.files import atomic
from nnlite.tasks import emotion


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a vector for each row of a table.")
    parser.add_argument("table", help="as for `nnlite emotion train`")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.npy")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    for role in ("dialogue", "speaker", "text"):
        parser.add_argument(f"--{role}-column", metavar="NAME")
    args = parser.parse_args()
    if not args.output.endswith(".npy"):
        parser.error("the output's name must end in .npy")
    columns = {name: value for name, value in vars(args).items() if name.endswith("_column")}
    try:
        texts = emotion.read(args.table, **columns).text  # the rows that nnlite will read
    except NnliteError as error:
        parser.error(str(error))
    if texts is None:
        parser.error("there is no text column; name it with --text-column")

    from sentence_transformers import SentenceTransformer

    vectors = SentenceTransformer(args.model).encode(texts, show_progress_bar=True)
    with atomic(args.output) as file:
        np.save(file, vectors)
    print(f"{args.output}: {len(vectors)} vectors of {vectors.shape[1]} values")


if __name__ == "__main__":
    main()
