//! Estimates token counts, erring high for the tokenizers of current language models.

/// Estimates how many tokens `text` takes in a prompt, erring high. `context` uses this count to
/// stay within its budget.
pub fn estimate_tokens(text: &str) -> usize {
    // Counted in quarters of a token.
    let mut quarters = 0_usize;
    let mut previous = ' ';
    for c in text.chars() {
        let continues_word = previous.is_ascii_alphabetic() && c.is_ascii_lowercase();
        quarters += match c {
            ' ' => 1,
            _ if continues_word => 1,
            _ if c.is_ascii_alphabetic() && previous == ' ' => 2,
            _ if c.is_ascii_alphanumeric() => 3,
            _ => [4, 4, 6, 12][c.len_utf8() - 1],
        };
        previous = c;
    }
    quarters.div_ceil(4)
}

#[cfg(test)]
#[test]
fn cjk_costs_more_than_a_token_a_character_and_english_less() {
    assert_eq!(estimate_tokens("订单表不加外键约束"), 14);
    assert_eq!(estimate_tokens("Outbound calls declare a timeout"), 10);
    assert_eq!(estimate_tokens(""), 0);
}
