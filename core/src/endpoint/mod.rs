//! JSON requests to a service that the user has set up: its address and key, and retries.

mod retry;

#[cfg(feature = "llm")]
pub(crate) use self::retry::ErrorResponse;
use crate::settings::machine::MachineSettings;
use crate::support::{Error, Result, paths};

/// A kind of service.
pub struct Service {
    /// What messages call it.
    pub name: &'static str,
    /// What the names of its settings start with.
    prefix: &'static str,
    /// Where its model is named.
    model_source: &'static str,
}

#[cfg(feature = "llm")]
pub static LLM: Service = Service {
    name: "the LLM",
    prefix: "llm",
    model_source: "llm.model",
};
pub static EMBEDDINGS: Service = Service {
    name: "the embedding server",
    prefix: "embed",
    model_source: "the model's name",
};

impl Service {
    pub fn too_slow(&self) -> Error {
        let Self { name, prefix, .. } = self;
        Error::model(format!(
            "{name} did not answer in time; check that it runs, or raise {prefix}.timeout"
        ))
    }
}

/// An API's defaults, which the service's settings can override.
pub struct Vendor {
    pub base: Option<&'static str>,
    pub path: &'static str,
    pub key_variable: &'static str,
}

pub struct Endpoint {
    service: &'static Service,
    url: String,
    pub headers: Vec<(String, String)>,
    /// The API key, kept so that it can be removed from error messages.
    key: Option<String>,
}

impl Endpoint {
    pub fn new(
        service: &'static Service,
        vendor: &Vendor,
        settings: &MachineSettings,
    ) -> Result<Self> {
        let Service { name, prefix, .. } = service;
        let setting = |name: &str| settings.text(&format!("{prefix}.{name}"));
        let own_base = setting("url");
        let base = own_base.as_deref().or(vendor.base).ok_or_else(|| {
            Error::model(format!(
                "{name} has no address on this machine; run `set_config({prefix}.url, URL)`"
            ))
        })?;
        let named = setting("key_variable");
        let variable = named.as_deref().unwrap_or(vendor.key_variable);
        let key = paths::env_text(variable).map(|key| key.trim().to_owned());
        // A local server needs no key.
        if key.is_none() && (own_base.is_none() || named.is_some()) {
            return Err(Error::model(format!(
                "{variable} is not set; export {name}'s key in it"
            )));
        }
        let header = setting("key_header").unwrap_or_default();
        let value = key.as_ref().map(|key| {
            if header == "authorization" {
                format!("Bearer {key}")
            } else {
                key.clone()
            }
        });
        let base = base.trim_end_matches('/').trim_end_matches(vendor.path);
        let has_path = base.split('/').nth(3).is_some();
        Ok(Self {
            service,
            url: format!("{base}{}{}", if has_path { "" } else { "/v1" }, vendor.path),
            headers: value.map(|value| (header, value)).into_iter().collect(),
            key,
        })
    }
}
