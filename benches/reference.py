"""Embeds the JSON list of texts on standard input with sentence-transformers, and prints its rate and vectors."""

import json
import sys
import time

from sentence_transformers import SentenceTransformer

MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"


def main() -> None:
    texts = json.load(sys.stdin)
    model = SentenceTransformer(MODEL, device="cpu").float()
    model.encode(texts[:32])
    start = time.perf_counter()
    vectors = model.encode(texts, normalize_embeddings=True)
    rate = round(len(texts) / (time.perf_counter() - start))
    json.dump({"per second": rate, "vectors": vectors.tolist()}, sys.stdout)


if __name__ == "__main__":
    main()
