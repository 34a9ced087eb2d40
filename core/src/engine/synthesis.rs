//! The LLM that may word answers about a project, and the check on what it says.

use super::handle::Handle;
use crate::llm::claims::{Claim, Evidence};
use crate::llm::{Llm, claims};
use crate::settings::{Config, catalog};
use crate::support::Result;

/// A statement in another language than its evidence shares no terms with it.
const MIN_COSINE: f32 = 0.5;

impl Handle {
    /// The machine's LLM, unless the project keeps its texts from it.
    pub fn synthesiser(&self, config: &Config, project: &str) -> Result<Option<Llm>> {
        Ok(Llm::configured()?.filter(|_| config.of(project).is(catalog::SYNTHESIS, "auto")))
    }

    /// What an LLM words passes the privacy rules like any other text.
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
            Ok([a, b]) => a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>() >= MIN_COSINE,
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
