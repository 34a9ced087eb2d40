//! Finds the lists of what is forbidden. Without its lead-in, an item would say the opposite.

use crate::capture::markers;
use crate::text::prose::Span;

/// A longer line is no lead-in.
const MAX_LEAD_IN_BYTES: usize = 240;

/// Each forbidden item's line, with the lead-in that forbids it.
pub struct Bans<'a>(Vec<(Span, &'a str)>);

impl<'a> Bans<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut items = Vec::new();
        // The lead-in of the current list, and the least indentation of its items.
        let mut ban: Option<(&str, usize)> = None;
        for line in pattern!(r"(?m)^.*\S").find_iter(text) {
            let words = line.as_str().trim_start();
            let indent = line.len() - words.len();
            let bullet = pattern!(r"^(?:[-*]\s|•|[0-9]{1,2}[.)、])").find(words);
            let words =
                words[bullet.map_or(0, |bullet| bullet.end())..].trim_matches(['*', '#', ' ']);
            let is_lead_in = words.ends_with([':', '：']) && words.len() <= MAX_LEAD_IN_BYTES;
            match ban {
                Some((lead_in, least)) if bullet.is_some() && indent >= least && !is_lead_in => {
                    items.push((line.range(), lead_in));
                }
                _ => {
                    let least = indent + usize::from(bullet.is_some());
                    ban = (is_lead_in && markers::forbids_list(words)).then_some((words, least));
                }
            }
        }
        Self(items)
    }

    /// The lead-in that forbids what `span` says, if any.
    pub fn on(&self, span: &Span) -> Option<&'a str> {
        let item = self.0.iter().find(|(line, _)| line.contains(&span.start));
        item.map(|(_, lead_in)| *lead_in)
    }
}

#[cfg(test)]
mod tests {
    use super::Bans;

    #[test]
    fn a_ban_covers_its_own_list_and_no_other() {
        for text in [
            "**Don't:**\n- Use npm\n\n**Do:**\n- Use yarn",
            "**Do:**\n- Use yarn\n\n**Don't:**\n- Use npm",
            "1. Don't:\n   - Use npm\n2. Always:\n   - Use yarn",
            "- Don't:\n  - Use npm\n- Use yarn",
        ] {
            let ban_on = |word: &str| {
                let start = text.find(word).unwrap();
                Bans::of(text).on(&(start..start + word.len()))
            };
            assert_eq!(
                (ban_on("npm"), ban_on("yarn")),
                (Some("Don't:"), None),
                "{text}"
            );
        }
    }
}
