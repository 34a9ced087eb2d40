//! Models in folders give the vectors that sentence-transformers gives, or are refused.

use serde_json::{Value, json};

use crate::support::*;
use crate::tiny_models::{TinyModel, texts, vectors};

const POOLING: &str = "1_Pooling/config.json";

fn embed(scratch: &Scratch) -> Value {
    race([TinyModel::embedder(scratch)]).remove(0)
}

fn assert_match(names: &[&str]) {
    for name in names {
        let model = TinyModel::new(name);
        model.assert_matches(&embed(&model.scratch()));
    }
}

/// Returns the runtime that ran the model.
fn assert_matches_on(name: &str, runtime: &str) -> Value {
    let model = TinyModel::new(name);
    let scratch = model.scratch();
    let mut worker = TinyModel::embedder(&scratch);
    worker.env("MEMCORE_RUNTIME", runtime);
    let embedded = race([worker]).remove(0);
    model.assert_matches(&embedded);
    embedded["runtime"].clone()
}

#[test]
fn every_pooling_mode_is_applied_and_so_is_a_list_of_them() {
    assert_match(&[
        "cls",
        "max",
        "mean",
        "mean_sqrt_len_tokens",
        "weightedmean",
        "lasttoken",
        "list",
    ]);
}

#[test]
fn the_pooling_flags_of_older_folders_are_read() {
    for (name, flag) in [
        ("cls", "pooling_mode_cls_token"),
        ("max", "pooling_mode_max_tokens"),
    ] {
        let model = TinyModel::new(name);
        model.edit(POOLING, |config| {
            *config = json!({"word_embedding_dimension": 16, "pooling_mode_mean_tokens": false});
            config[flag] = json!(true);
        });
        model.assert_matches(&embed(&model.scratch()));
    }
}

#[test]
fn dense_modules_are_applied() {
    assert_match(&["dense"]);
}

#[test]
fn a_document_gets_its_prompt_which_pooling_may_leave_out() {
    assert_match(&["prompts", "unpooled-prompts"]);
}

#[test]
fn the_first_token_is_the_one_after_a_prompt_that_is_left_out() {
    assert_match(&["unpooled-prompts-cls"]);
}

#[test]
fn a_query_gets_a_prompt_of_its_own() {
    for name in ["prompts", "unpooled-prompts"] {
        let model = TinyModel::new(name);
        let scratch = model.scratch();
        let [as_query, as_document] = ["queries", "documents"].map(|side| {
            let numbers: Vec<_> = model.expected(side)[0].iter().map(f32::to_string).collect();
            numbers.join(",")
        });
        let text = texts()[0];
        let arguments = [text, text, as_query.as_str(), as_document.as_str()];
        let printed = race([TinyModel::worker(&scratch, "similarities", &arguments)]).remove(0);
        let [ours, as_query, as_document]: [f64; 3] = serde_json::from_value(printed).unwrap();
        assert!(
            (ours - as_query).abs() < 0.01 && as_document - ours > 0.04,
            "{name}: {ours}, {as_query}, {as_document}"
        );
    }
}

#[test]
fn a_modernbert_with_a_narrow_local_window_matches_on_every_runtime() {
    for name in ["modernbert", "modernbert-cls"] {
        for runtime in ["native", "ort", "rten"] {
            assert_eq!(assert_matches_on(name, runtime), runtime);
        }
    }
}

#[test]
fn a_modernbert_with_biases_falls_back_to_a_graph_runtime() {
    assert_eq!(assert_matches_on("modernbert-biased", "native"), "ort");
    assert_eq!(assert_matches_on("modernbert-biased", "rten"), "rten");
}

#[test]
fn an_onnx_export_may_keep_its_weights_in_a_file_of_their_own() {
    for name in ["model.onnx_data", "model.onnx.data"] {
        for runtime in ["ort", "rten"] {
            assert_eq!(assert_matches_on(name, runtime), runtime);
        }
    }
}

#[test]
fn the_window_is_that_of_the_tokenizer_unless_the_folder_has_its_own() {
    let embed_with = |own: Option<u32>, of_tokenizer: u32| {
        let model = TinyModel::new("max");
        model.edit("sentence_bert_config.json", |config| {
            config["max_seq_length"] = json!(own)
        });
        model.edit("tokenizer_config.json", |config| {
            config["model_max_length"] = json!(of_tokenizer)
        });
        vectors(&embed(&model.scratch())["vectors"])
    };
    let whole = TinyModel::new("max").expected("documents");
    let narrow = embed_with(None, 20);
    // Only the second text is longer than the narrow window.
    assert!(cosine(&narrow[0], &whole[0]) > 0.999);
    assert!(cosine(&narrow[1], &whole[1]) < 0.99);
    assert!(cosine(&embed_with(Some(20), 64)[1], &narrow[1]) > 0.9999);
    assert!(cosine(&embed_with(Some(64), 20)[1], &whole[1]) > 0.999);
}

#[test]
fn what_memcore_cannot_run_is_refused_by_name() {
    for (file, field, value) in [
        (POOLING, "/pooling_mode", "median"),
        (
            "modules.json",
            "/2/type",
            "sentence_transformers.models.LSTM",
        ),
        (
            "2_Dense/config.json",
            "/activation_function",
            "torch.nn.Softplus",
        ),
    ] {
        let model = TinyModel::new("dense");
        model.edit(file, |config| {
            *config.pointer_mut(field).unwrap() = json!(value)
        });
        let refusal = embed(&model.scratch());
        assert_eq!(refusal["error"], "model", "{refusal}");
        let name = value.rsplit('.').next().unwrap();
        assert!(
            refusal["message"].as_str().unwrap().contains(name),
            "{refusal}"
        );
    }
}

#[test]
fn a_folder_whose_settings_are_edited_is_prepared_again() {
    let model = TinyModel::new("mean");
    let scratch = model.scratch();
    model.assert_matches(&embed(&scratch));
    model.edit("config_sentence_transformers.json", |config| {
        config["prompts"] = json!({"query": "find: ", "document": "note of the day: "})
    });
    TinyModel::new("prompts").assert_matches(&embed(&scratch));
    model.edit(POOLING, |config| config["include_prompt"] = json!(false));
    TinyModel::new("unpooled-prompts").assert_matches(&embed(&scratch));
}

#[test]
fn a_store_notices_that_its_folder_now_gives_other_vectors() {
    let assert_noticed = |name: &str, change: &dyn Fn(&TinyModel)| {
        let model = TinyModel::new(name);
        let scratch = model.scratch();
        let added = race([TinyModel::worker(&scratch, "add", &["a note"])]).remove(0);
        assert_eq!(added["warnings"], json!([]));
        change(&model);
        let refusal = embed(&scratch);
        assert_eq!(refusal["error"], "model", "{name}: {refusal}");
        assert!(refusal["message"].as_str().unwrap().contains("`set_model("));
    };
    assert_noticed("cls", &|model| {
        model.edit(POOLING, |config| config["pooling_mode"] = json!("max"))
    });
    assert_noticed("model.onnx_data", &|model| {
        let file = model.path().join("onnx/model.onnx_data");
        let mut bytes = std::fs::read(&file).unwrap();
        bytes.rotate_left(4);
        std::fs::write(file, bytes).unwrap();
    });
}
