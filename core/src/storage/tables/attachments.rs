//! Finds the attachments of fragments, by their keys.

use super::fragments::Record;
use crate::model::{ATTACHMENT_KEY_PREFIX, ATTACHMENT_TYPES, Row};
use crate::storage::transaction::Reader;
use crate::support::Result;

/// The condition that a row of `fragments` is an attachment.
pub fn is_attachment() -> String {
    format!("(type IN ('{}'))", ATTACHMENT_TYPES.join("', '"))
}

impl Reader<'_> {
    /// The owner's row, the row and the key of each attachment of these fragments, including those
    /// that were attached under an id that has since become an alias.
    pub fn attachment_keys(&self, owners: &[Row]) -> Result<Vec<(Row, Row, String)>> {
        if owners.is_empty() {
            return Ok(Vec::new());
        }
        let list = self.dialect().list("?1");
        let under = |id: &str| {
            let prefix = format!("('{ATTACHMENT_KEY_PREFIX}' || {id} || '/')");
            self.dialect().starts_with("attached.key", &prefix)
        };
        let query = format!(
            "SELECT owner.row, attached.row, attached.key
             FROM {list} CROSS JOIN fragments AS owner CROSS JOIN fragments AS attached
             WHERE owner.row = list.value AND attached.project = owner.project AND {}
             UNION ALL SELECT owner.row, attached.row, attached.key
             FROM {list} CROSS JOIN id_aliases CROSS JOIN fragments AS owner
             CROSS JOIN fragments AS attached
             WHERE id_aliases.row = list.value AND owner.row = list.value
             AND attached.project = owner.project AND {}",
            under("owner.id"),
            under("id_aliases.alias")
        );
        self.sql.all(&query, [owners], |row| row.tuple())
    }

    /// A fragment's attachments, oldest first.
    pub fn attachments(&self, owner: Row) -> Result<Vec<Record>> {
        let keys = self.attachment_keys(&[owner])?;
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let rows: Vec<Row> = keys.into_iter().map(|(_, row, _)| row).collect();
        let mut records = self.records(&rows)?;
        records.sort_by_key(|record| (record.fragment.created_at, record.row));
        Ok(records)
    }
}
