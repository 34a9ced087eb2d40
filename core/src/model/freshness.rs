//! Whether the code that a fragment is about has changed.

use super::fragment::Fragment;

word_enum! {
    /// What has become of the code that a fragment is about, from best to worst.
    Freshness as "freshness" {
        Fresh = "fresh",
        /// The same text is on other lines, or in another file.
        Moved = "moved",
        Changed = "changed",
        Gone = "gone",
    }
}

impl Freshness {
    pub fn is_stale(self) -> bool {
        matches!(self, Self::Changed | Self::Gone)
    }
}

impl Fragment {
    /// Whether it has been labelled as about code that has changed or is gone.
    pub fn is_stale(&self) -> bool {
        self.freshness.is_some_and(Freshness::is_stale)
    }
}
