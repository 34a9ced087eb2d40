//! Reads the labelled examples of each classifier.

use std::error::Error;
use std::path::Path;

use serde_json::Value;

pub const LANGUAGES: [&str; 3] = ["en", "zh", "ko"];

#[derive(Clone)]
pub struct Example {
    pub language: &'static str,
    pub label: String,
    pub text: String,
    /// For a pair: the earlier text, and whether that is a todo.
    pub earlier: Option<(String, bool)>,
}

/// The examples for a classifier. Some are borrowed from another's folder.
pub fn of_task(data: &Path, name: &str) -> Result<Vec<Example>, Box<dyn Error>> {
    let mut examples = read(&data.join(if name == "subjects" {
        "revisions"
    } else {
        name
    }))?;
    let is_private = |example: &Example| example.label.starts_with("private");
    match name {
        "utterances" => {
            for example in examples.iter_mut().filter(|example| is_private(example)) {
                example.label = "private".to_owned();
            }
        }
        "opt-outs" => {
            for mut example in read(&data.join("utterances"))? {
                if !is_private(&example) {
                    example.label = "other".to_owned();
                }
                examples.push(example);
            }
        }
        "revisions" => {
            for example in &mut examples {
                let outdates = ["replaces", "closes"].contains(&example.label.as_str());
                example.label = if outdates { "outdates" } else { "leaves" }.to_owned();
            }
        }
        "subjects" => {
            examples
                .iter_mut()
                .for_each(|example| example.label = "same".to_owned());
            // Most texts that are compared in use have nothing to do with each other.
            for distance in [37, 71, 113] {
                let same = examples
                    .iter()
                    .take_while(|example| example.label == "same");
                let mismatched =
                    same.clone()
                        .zip(same.skip(distance))
                        .map(|(first, other)| Example {
                            earlier: first.earlier.clone(),
                            label: "other".to_owned(),
                            ..other.clone()
                        });
                examples.extend(mismatched.collect::<Vec<_>>());
            }
        }
        _ => {}
    }
    Ok(examples)
}

fn read(folder: &Path) -> Result<Vec<Example>, Box<dyn Error>> {
    let mut examples = Vec::new();
    for language in LANGUAGES {
        for line in std::fs::read_to_string(folder.join(format!("{language}.jsonl")))?.lines() {
            let line: Value = serde_json::from_str(line)?;
            let field = |name: &str| line[name].as_str().map(str::to_owned);
            let label = field("label").ok_or("a line has no label")?;
            let is_todo = ["closes", "leaves_open"].contains(&label.as_str());
            examples.push(Example {
                language,
                label,
                text: field("text").ok_or("a line has no text")?,
                earlier: field("earlier").map(|earlier| (earlier, is_todo)),
            });
        }
    }
    Ok(examples)
}
