//! The models that memcore knows by a short name, each pinned to exact files.

#[derive(Debug, PartialEq)]
pub struct Preset {
    /// The name that users give and see.
    pub name: &'static str,
    /// The name in stores, exports and the cache. Unlike `name`, it never passes to another model.
    pub stored_name: &'static str,
    pub repository: &'static str,
    pub revision: &'static str,
    /// Each file with its SHA-256.
    pub files: &'static [(&'static str, &'static str)],
    pub width: usize,
}

pub static PRESETS: [&Preset; 4] = [
    &MULTILINGUAL,
    &MULTILINGUAL_LARGE,
    &MULTILINGUAL_V1,
    &ENGLISH,
];

const MEAN_POOLING: (&str, &str) = (
    "1_Pooling/config.json",
    "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23",
);
const GRANITE_MODULES: (&str, &str) = (
    "modules.json",
    "84e40c8e006c9b1d6c122e02cba9b02458120b5fb0c87b746c41e0207cf642cf",
);
const GRANITE_WINDOW: (&str, &str) = (
    "sentence_bert_config.json",
    "967ef958285e4a7a37d8ff1832473d967edd913b4e48572f31c3d3ea361d5327",
);

/// The default.
pub static MULTILINGUAL: Preset = Preset {
    name: "multilingual",
    stored_name: "multilingual-v2",
    repository: "ibm-granite/granite-embedding-97m-multilingual-r2",
    revision: "d0638e6c9b1f30388df3fd3187951b547c422883",
    files: &[
        (
            "config.json",
            "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
        ),
        GRANITE_MODULES,
        GRANITE_WINDOW,
        (
            "1_Pooling/config.json",
            "8bc5c9a40814fcf48d2fbe7cfeff4bee6736c3c2a823ba0ce098985c59d12ab7",
        ),
        (
            "tokenizer.json",
            "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
        ),
        (
            "model.safetensors",
            "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
        ),
    ],
    width: 384,
};

static MULTILINGUAL_LARGE: Preset = Preset {
    name: "multilingual-large",
    stored_name: "multilingual-large",
    repository: "ibm-granite/granite-embedding-311m-multilingual-r2",
    revision: "44399559930365213510b1ee2eb15ded83374f0e",
    files: &[
        (
            "config.json",
            "e1e3fc842a8e0537e25d6e4c93879698b92ae96722e8c162bef334b57978a3b0",
        ),
        GRANITE_MODULES,
        GRANITE_WINDOW,
        (
            "1_Pooling/config.json",
            "781299da695e58439d70d491840da22ea0935d1d57d9646eb9725f1f19754e89",
        ),
        (
            "tokenizer.json",
            "0087c868b33bad550a78a08d19798cfd7f713cde4f020803b8f51f405503e15f",
        ),
        (
            "model.safetensors",
            "dcb6431bfa6e817fe100a2b0521360cec3383963b03fa966b685de18ca310d31",
        ),
    ],
    width: 768,
};

/// The default of format 1, whose stores and exports call it `multilingual`.
pub static MULTILINGUAL_V1: Preset = Preset {
    name: "multilingual-v1",
    stored_name: "multilingual",
    repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    files: &[
        (
            "config.json",
            "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        ),
        (
            "sentence_bert_config.json",
            "70f4448f31320443fe3557cacea5abf2dcc4915dda8c80646bec9f3bb0aa5a1f",
        ),
        MEAN_POOLING,
        (
            "tokenizer.json",
            "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        ),
        (
            "model.safetensors",
            "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        ),
    ],
    width: 384,
};

static ENGLISH: Preset = Preset {
    name: "english",
    stored_name: "english",
    repository: "sentence-transformers/all-MiniLM-L6-v2",
    revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    files: &[
        (
            "config.json",
            "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        ),
        (
            "sentence_bert_config.json",
            "fc1993fde0a95c24ec6c022539d41cf6e2f7c9721e5415d6fb6897472a9cd4b7",
        ),
        MEAN_POOLING,
        (
            "tokenizer.json",
            "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        ),
        (
            "model.safetensors",
            "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        ),
    ],
    width: 384,
};

/// The cross-encoder that reranks English text.
pub static ENGLISH_RERANKER: Preset = Preset {
    name: "reranker",
    stored_name: "reranker",
    repository: "cross-encoder/ms-marco-MiniLM-L6-v2",
    revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    files: &[
        (
            "config.json",
            "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
        ),
        (
            "tokenizer.json",
            "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        ),
        (
            "model.safetensors",
            "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
        ),
    ],
    width: 1,
};

/// The cross-encoder that reranks text in any language.
pub static MULTILINGUAL_RERANKER: Preset = Preset {
    name: "multilingual-reranker",
    stored_name: "multilingual-reranker",
    repository: "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    revision: "1427fd652930e4ba29e8149678df786c240d8825",
    files: &[
        (
            "config.json",
            "cc2cfe51aa3fd759d21d21acf5dfd6994aa67a3c9210636d22e143699d336c77",
        ),
        (
            "tokenizer.json",
            "62c24cdc13d4c9952d63718d6c9fa4c287974249e16b7ade6d5a85e7bbb75626",
        ),
        (
            "model.safetensors",
            "5daeca2481a76b5976a2bdc32f0a78532b6716da4f8cd3ff59460ef8d2f359b4",
        ),
    ],
    width: 1,
};
