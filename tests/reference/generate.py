"""Writes the other files in this folder: tiny models with random weights, and the vectors that
sentence-transformers gives for them and for the default model.

The results are committed, so that the tests need no PyTorch. To make them again:

    pip install 'sentence-transformers>=6' onnx
    python tests/reference/generate.py
"""

from __future__ import annotations

import json
import shutil
import string
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import sentence_transformers
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

HERE = Path(__file__).parent

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
DEFAULT_REVISION = "d0638e6c9b1f30388df3fd3187951b547c422883"
DEFAULT_TEXTS = [
    "Outbound calls declare a timeout",
    "订单表不加外键约束，因为以后要分库分表。",
    "캐시는 레디스를 사용하고, 만료 시간은 5분이다.",
    "Größe prüfen: заказы, 東京のデータベース, naïve café 🦀",
    "fn retry(n: u32) -> Result<(), Error> {\n    for i in 0..n {\n\t\tsend(&req[i])?; // src/a.rs:10-40\n    }\n}",
    # Longer than the reach of the layers that attend only to nearby tokens.
    "On Tuesday the checkout service began to time out a few minutes after the morning release. The first alert "
    "came from the load balancer, which saw the 99th percentile rise from 180 ms to 12 s. Ada rolled the release "
    "back, but the errors went on, so the cause had to lie elsewhere. Bo then noticed that a nightly report was "
    "still running, and that it held a lock on the orders table. It had been moved from the replica to the primary "
    "in March, when the replica's disk filled up, and nobody had moved it back. Once the report was cancelled, the "
    "queue drained in about four minutes. In all, 1,214 payments failed, and 37 customers were charged twice; "
    "support has refunded them. We agreed on three changes. Reports run on the replica, with a statement timeout "
    "of ten minutes. Every payment request carries an idempotency key, so that a retry cannot charge a card again. "
    "And the dashboard shows the oldest open transaction, which would have led us to the lock at once. We decided "
    "against a second primary, because failover would then need a person on call who understands both regions.",
]

TINY_TEXTS = ["the cache", "We drain the node before a deploy, and retry twice."]
WINDOW = 64
PROMPTS = {"query": "find: ", "document": "note of the day: "}
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
VOCABULARY = [
    *SPECIAL_TOKENS,
    *["the", "cache", "node", "and"],
    *".,:",
    *string.ascii_lowercase,
    *(f"##{letter}" for letter in string.ascii_lowercase),
]


def rounded(vectors: Any) -> list[list[float]]:
    return [[round(float(number), 4) for number in vector / np.linalg.norm(vector)] for vector in vectors]


def write_json(name: str, fields: dict[str, Any]) -> None:
    """Each field has a line of its own."""
    lines = (f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def write_default_model() -> None:
    model = SentenceTransformer(DEFAULT_MODEL, revision=DEFAULT_REVISION, model_kwargs={"dtype": torch.float32})
    assert len(model.tokenizer(DEFAULT_TEXTS[-1])["input_ids"]) > 200
    write_json(
        "default_model.json",
        {
            "library": sentence_transformers.__version__,
            "texts": DEFAULT_TEXTS,
            "vectors": rounded(model.encode_document(DEFAULT_TEXTS)),
        },
    )


def tiny_tokenizer() -> Tokenizer:
    ids = {token: number for number, token in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    return tokenizer


def tiny_encoders() -> dict[str, transformers.PreTrainedConfig]:
    shared = {
        "vocab_size": len(VOCABULARY),
        "max_position_embeddings": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "pad_token_id": 0,
    }
    # These are the smallest sizes that the native runtime takes.
    modern = {
        **shared,
        **{"cls_token_id": 2, "bos_token_id": 2, "sep_token_id": 3, "eos_token_id": 3},
        "hidden_size": 64,
        "intermediate_size": 64,
        "layer_types": ["full_attention", "sliding_attention"],
        "local_attention": 8,
    }
    return {
        "bert": transformers.BertConfig(**shared, hidden_size=16, intermediate_size=32),
        "modernbert": transformers.ModernBertConfig(**modern, hidden_activation="gelu"),
        "modernbert-biased": transformers.ModernBertConfig(
            **modern, hidden_activation="silu", attention_bias=True, mlp_bias=True, norm_bias=True
        ),
    }


def randomise(module: torch.nn.Module) -> None:
    """The usual initial values are so small, or so plain, that leaving a layer out would go unnoticed."""
    for name, parameter in module.named_parameters():
        if parameter.dim() > 1:
            torch.nn.init.normal_(parameter, std=parameter.shape[1] ** -0.5)
        else:
            torch.nn.init.normal_(parameter, mean=float(name.endswith("weight")), std=0.2)


def write_encoder(name: str, config: transformers.PreTrainedConfig, folder: Path) -> None:
    model = transformers.AutoModel.from_config(config)
    randomise(model)
    model.half().save_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tiny_tokenizer(), pad_token="[PAD]", unk_token="[UNK]", cls_token="[CLS]", sep_token="[SEP]"
    )
    tokenizer.save_pretrained(folder)
    shutil.copy(folder / "model.safetensors", HERE / f"{name}.safetensors")


def dense(inputs: int, outputs: int, activation: torch.nn.Module, bias: bool) -> Dense:
    module = Dense(inputs, outputs, bias=bias, activation_function=activation)
    randomise(module)
    return module


def record(name: str, encoder: Path, modules: list[torch.nn.Module], prompts: dict[str, str] | None) -> dict[str, Any]:
    """Saves a model, and returns its folder's files and the vectors that it gives once it is loaded again."""
    folder = encoder.with_name(f"saved {name}")
    first = Transformer(str(encoder), max_seq_length=WINDOW)
    SentenceTransformer(modules=[first, *modules], prompts=prompts).save(str(folder), create_model_card=False)
    copies = {"model.safetensors": f"{encoder.name}.safetensors", "tokenizer.json": "tokenizer.json"}
    for weights in sorted(folder.glob("*_Dense/model.safetensors")):
        copy = f"{name}-{weights.parent.name[0]}.safetensors"
        shutil.copy(weights, HERE / copy)
        copies[weights.relative_to(folder).as_posix()] = copy
    settings = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.json"))}
    model = SentenceTransformer(str(folder), model_kwargs={"dtype": torch.float32})
    assert len(model.tokenizer(PROMPTS["document"] + TINY_TEXTS[-1])["input_ids"]) <= WINDOW
    return {
        "settings": {file: json.loads(path.read_text()) for file, path in settings.items() if file not in copies},
        "copies": copies,
        "documents": rounded(model.encode_document(TINY_TEXTS)),
        "queries": rounded(model.encode_query(TINY_TEXTS)),
    }


def record_export(data_file: str) -> dict[str, Any]:
    """An ONNX graph that only looks its tokens up, in a table that it keeps in a file of its own."""
    table = np.random.default_rng(0).standard_normal((len(VOCABULARY), 16), dtype=np.float32)
    (HERE / "table.bin").write_bytes(table.tobytes())
    weights = onnx.numpy_helper.from_array(table, "table")
    onnx.external_data_helper.set_external_data(weights, data_file, offset=0, length=table.nbytes)
    weights.ClearField("raw_data")
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "lookup",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["texts", "tokens"])],
        [onnx.helper.make_tensor_value_info("last_hidden_state", onnx.TensorProto.FLOAT, ["texts", "tokens", 16])],
        [weights],
    )
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    copy = data_file.replace(".", "-") + ".onnx"
    (HERE / copy).write_bytes(model.SerializeToString())
    vectors = rounded([table[tiny_tokenizer().encode(text).ids].mean(axis=0) for text in TINY_TEXTS])
    return {
        "settings": {"config.json": {"model_type": "lookup"}},
        "copies": {"onnx/model.onnx": copy, f"onnx/{data_file}": "table.bin", "tokenizer.json": "tokenizer.json"},
        "documents": vectors,
        "queries": vectors,
    }


def write_tiny_models(scratch: Path) -> None:
    torch.manual_seed(0)
    tiny_tokenizer().save(str(HERE / "tokenizer.json"), pretty=False)
    for name, config in tiny_encoders().items():
        write_encoder(name, config, scratch / name)
    layers = [dense(16, 12, torch.nn.Tanh(), bias=True), Normalize(), dense(12, 8, torch.nn.Identity(), bias=False)]
    variants = {
        **{mode: ("bert", [Pooling(16, mode)], None) for mode in Pooling.POOLING_MODES},
        "list": ("bert", [Pooling(16, ["mean", "cls", "max"])], None),
        "prompts": ("bert", [Pooling(16, "mean")], PROMPTS),
        "unpooled-prompts": ("bert", [Pooling(16, "mean", include_prompt=False)], PROMPTS),
        "unpooled-prompts-cls": ("bert", [Pooling(16, "cls", include_prompt=False)], PROMPTS),
        "dense": ("bert", [Pooling(16, "mean"), *layers], None),
        "modernbert": ("modernbert", [Pooling(64, "mean")], None),
        "modernbert-cls": ("modernbert", [Pooling(64, "cls")], None),
        "modernbert-biased": ("modernbert-biased", [Pooling(64, "mean")], None),
    }
    write_json(
        "tiny_models.json",
        {
            "library": sentence_transformers.__version__,
            "texts": TINY_TEXTS,
            **{name: record(name, scratch / encoder, *rest) for name, (encoder, *rest) in variants.items()},
            **{data_file: record_export(data_file) for data_file in ["model.onnx_data", "model.onnx.data"]},
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_tiny_models(Path(scratch))
    write_default_model()
