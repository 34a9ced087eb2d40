//! The few words that memcore adds to a memory, in the memory's language.

pub struct Labels {
    pub chose: &'static str,
    pub agreed: &'static str,
    pub plan: &'static str,
    pub user_said: &'static str,
    /// Comes before the request that a memory arose from.
    pub subject: &'static str,
}

impl Labels {
    pub fn of(text: &str) -> Self {
        let has =
            |script: std::ops::RangeInclusive<char>| text.chars().any(|c| script.contains(&c));
        let [chose, agreed, plan, user_said, subject] = if has('가'..='힣') {
            ["선택", "합의", "승인된 계획", "사용자", "배경"]
        } else if has('一'..='鿿') {
            ["选定", "已同意", "已批准的计划", "用户说", "背景"]
        } else {
            ["Chose", "Agreed", "Approved plan", "The user said", "For"]
        };
        Self {
            chose,
            agreed,
            plan,
            user_said,
            subject,
        }
    }
}
