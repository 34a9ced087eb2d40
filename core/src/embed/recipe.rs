//! What a sentence-transformers folder declares around its encoder: prompts, pooling, and the
//! modules that follow.

use std::fs;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TextKind;
use super::runtime::Outcome;

/// The files that describe a model, apart from those of its modules.
pub const SETTINGS_FILES: [&str; 4] = [
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Pooling {
    First,
    Max,
    Mean,
    MeanBySquareRoot,
    WeightedMean,
    Last,
}

/// Each mode's name, and the flag that older folders have in its place. With several flags, the
/// vectors are joined in this order.
const POOLING_MODES: [(Pooling, &str, &str); 6] = [
    (Pooling::First, "cls", "pooling_mode_cls_token"),
    (Pooling::Max, "max", "pooling_mode_max_tokens"),
    (Pooling::Mean, "mean", "pooling_mode_mean_tokens"),
    (
        Pooling::MeanBySquareRoot,
        "mean_sqrt_len_tokens",
        "pooling_mode_mean_sqrt_len_tokens",
    ),
    (
        Pooling::WeightedMean,
        "weightedmean",
        "pooling_mode_weightedmean_tokens",
    ),
    (Pooling::Last, "lasttoken", "pooling_mode_lasttoken"),
];

/// A module after pooling.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// A dense layer, with the name of its weights' file in the prepared folder.
    Dense {
        file: String,
        has_tanh: bool,
    },
    Normalise,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    query_prompt: String,
    document_prompt: String,
    is_lower_case: bool,
    pub pooling: Vec<Pooling>,
    /// Whether pooling leaves out the prompt's tokens.
    pub skips_prompt: bool,
    pub steps: Vec<Step>,
}

/// An entry of `modules.json`.
#[derive(Deserialize)]
pub struct Module {
    pub path: String,
    #[serde(rename = "type")]
    class: String,
}

impl Module {
    /// The folder's modules. One without a list is taken to have a pooling module at the usual
    /// place, if that exists.
    pub fn list(folder: &Path) -> Outcome<Vec<Self>> {
        let modules: Vec<Self> = match read_json(folder, "modules.json")? {
            Value::Null if folder.join("1_Pooling/config.json").is_file() => {
                vec![Self {
                    path: "1_Pooling".to_owned(),
                    class: "Pooling".to_owned(),
                }]
            }
            Value::Null => Vec::new(),
            list => {
                serde_json::from_value(list).map_err(|error| format!("modules.json: {error}"))?
            }
        };
        let is_inside = |file: String| {
            Path::new(&file)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
        };
        if !modules.iter().flat_map(Self::files).all(is_inside) {
            return Err("modules.json names a path outside the model's folder".into());
        }
        Ok(modules)
    }

    fn kind(&self) -> &str {
        self.class.rsplit('.').next().unwrap_or_default()
    }

    /// The files that the module needs, relative to the model's folder.
    pub fn files(&self) -> Vec<String> {
        let names: &[&str] = match self.kind() {
            "Pooling" => &["config.json"],
            "Dense" => &["config.json", "model.safetensors"],
            _ => &[],
        };
        names
            .iter()
            .map(|name| format!("{}/{name}", self.path))
            .collect()
    }

    fn config(&self, folder: &Path) -> Outcome<Value> {
        if let Some(missing) = self
            .files()
            .iter()
            .find(|file| !folder.join(file).is_file())
        {
            return Err(format!("it lacks {missing}").into());
        }
        read_json(folder, &format!("{}/config.json", self.path))
    }
}

/// The file's JSON, or null if there is no such file.
pub fn read_json(folder: &Path, file: &str) -> Outcome<Value> {
    match fs::read(folder.join(file)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Value::Null),
        bytes => Ok(serde_json::from_str(&crate::support::decode_code(&bytes?))
            .map_err(|error| format!("{file}: {error}"))?),
    }
}

impl Recipe {
    /// Pooling and nothing else.
    pub fn plain(pools_first_token: bool) -> Self {
        Self {
            pooling: vec![if pools_first_token {
                Pooling::First
            } else {
                Pooling::Mean
            }],
            ..Self::default()
        }
    }

    /// Reads what `source` declares, and copies the weights of its dense layers to `target`.
    pub fn prepare(source: &Path, target: &Path) -> Outcome<Self> {
        let settings = read_json(source, "config_sentence_transformers.json")?;
        let prompt = |names: &[&str]| {
            let names = names
                .iter()
                .copied()
                .chain(settings["default_prompt_name"].as_str());
            let mut prompts = names.filter_map(|name| settings["prompts"][name].as_str());
            prompts
                .find(|prompt| !prompt.is_empty())
                .unwrap_or_default()
                .to_owned()
        };
        let mut recipe = Self {
            query_prompt: prompt(&["query"]),
            document_prompt: prompt(&["document", "passage", "corpus"]),
            is_lower_case: read_json(source, "sentence_bert_config.json")?["do_lower_case"] == true,
            ..Self::plain(false)
        };
        let has_prompt = !recipe.query_prompt.is_empty() || !recipe.document_prompt.is_empty();
        for (number, module) in Module::list(source)?.iter().enumerate() {
            match module.kind() {
                "Transformer" | "Dropout" => {}
                "Pooling" => {
                    let config = module.config(source)?;
                    recipe.pooling = pooling_modes(&config)?;
                    recipe.skips_prompt = has_prompt && config["include_prompt"] == false;
                }
                "Normalize" => recipe.steps.push(Step::Normalise),
                "Dense" => {
                    let has_tanh = has_tanh(&module.config(source)?)?;
                    let file = format!("dense-{number}.safetensors");
                    fs::write(
                        target.join(&file),
                        fs::read(source.join(&module.path).join("model.safetensors"))?,
                    )?;
                    recipe.steps.push(Step::Dense { file, has_tanh });
                }
                other => return Err(format!(
                    "memcore cannot run its {other} module; serve it with api:NAME or an embedder"
                )
                .into()),
            }
        }
        // Every vector is normalised in the end.
        while recipe
            .steps
            .pop_if(|step| *step == Step::Normalise)
            .is_some()
        {}
        Ok(recipe)
    }

    /// What goes before a text of this kind.
    pub fn prompt(&self, kind: TextKind) -> &str {
        match kind {
            TextKind::Query => &self.query_prompt,
            TextKind::Document => &self.document_prompt,
        }
    }

    /// The text as the tokenizer gets it.
    pub fn input(&self, text: &str, kind: TextKind) -> String {
        let input = format!("{}{text}", self.prompt(kind));
        if self.is_lower_case {
            input.trim().to_lowercase()
        } else {
            input.trim().to_owned()
        }
    }

    pub fn needs_first_token_only(&self) -> bool {
        self.pooling == [Pooling::First] && !self.skips_prompt
    }

    /// The files of the dense layers.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Dense { file, .. } => Some(file.as_str()),
            Step::Normalise => None,
        })
    }
}

fn pooling_modes(config: &Value) -> Outcome<Vec<Pooling>> {
    let named = |name: &Value| {
        let mode = POOLING_MODES.iter().find(|(_, known, _)| name == known);
        mode.map(|(mode, ..)| *mode)
            .ok_or_else(|| format!("memcore does not know its pooling mode {name}"))
    };
    let modes: Vec<_> = match &config["pooling_mode"] {
        Value::Null => POOLING_MODES
            .iter()
            .filter(|(.., flag)| config[flag] == true)
            .map(|(mode, ..)| *mode)
            .collect(),
        Value::Array(names) => names.iter().map(named).collect::<Result<_, _>>()?,
        name => vec![named(name)?],
    };
    Ok(if modes.is_empty() {
        vec![Pooling::Mean]
    } else {
        modes
    })
}

fn has_tanh(config: &Value) -> Outcome<bool> {
    let activation = config["activation_function"].as_str().unwrap_or("Tanh");
    match activation.rsplit('.').next() {
        _ if config["use_residual"] == true => {
            Err("memcore cannot run its Dense module, which has a residual".into())
        }
        Some("Tanh") => Ok(true),
        Some("Identity") => Ok(false),
        _ => Err(format!("memcore cannot run its Dense module's activation {activation}").into()),
    }
}
