//! Chooses the LLM that may write answers about a project, and checks its statements.

use super::handle::Handle;
use crate::llm::claims::{Claim, Evidence};
use crate::llm::{Llm, claims};
use crate::settings::{Config, catalog};
use crate::support::Result;

/// The cosine at which a statement counts as being about its evidence without sharing a term with
/// it, as when the two are in different languages.
const MIN_COSINE: f32 = 0.4;

impl Handle {
    /// The machine's LLM, unless the project's settings turn synthesis off.
    pub fn synthesis_llm(&self, config: &Config, project: &str) -> Result<Option<Llm>> {
        Ok(Llm::configured()?.filter(|_| config.of(project).is(catalog::SYNTHESIS, "auto")))
    }

    /// Returns the LLM's statements that the evidence supports, and how many were dropped. They go
    /// through the privacy rules like any other text.
    pub fn checked_claims(
        &self,
        list: &serde_json::Value,
        evidence: &[Evidence],
    ) -> Result<(Vec<Claim>, u64)> {
        let config = self.current_config()?;
        let is_near = |a: &str, b: &str| match self
            .query_vectors(&config, &[a, b], "", &mut Vec::new())
            .as_deref()
        {
            Ok([a, b]) => crate::model::dot(&a.unit, &b.unit) >= MIN_COSINE,
            _ => false,
        };
        let (claims, dropped) = claims::checked(list, evidence, &is_near)?;
        Ok((
            claims
                .into_iter()
                .map(|claim| Claim {
                    text: config.rules.redactor().text(&claim.text),
                    ..claim
                })
                .collect(),
            dropped,
        ))
    }
}
