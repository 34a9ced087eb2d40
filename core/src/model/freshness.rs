//! Whether the code that a fragment is about has changed.

use super::fragment::Fragment;

word_enum! {
    /// What has become of the code that a fragment is about, from best to worst.
    Freshness as "freshness" {
        /// The code is unchanged.
        Fresh = "fresh",
        /// The same text is on other lines, or in another file.
        Moved = "moved",
        /// The code has been edited.
        Changed = "changed",
        /// The code no longer exists.
        Gone = "gone",
    }
}

impl Freshness {
    /// Whether the code has changed or is gone. Code that has only moved is not stale.
    pub fn is_stale(self) -> bool {
        matches!(self, Self::Changed | Self::Gone)
    }
}

impl Fragment {
    /// Whether its `freshness` is set, and says that its code has changed or is gone.
    pub fn is_stale(&self) -> bool {
        self.freshness.is_some_and(Freshness::is_stale)
    }
}
