//! Finds a row in a block's list of rows.

use std::ops::Range;

use crate::model::Row;

/// Where the row is among ascending rows, which repeat for each passage.
pub fn positions_in(rows: &[Row], row: Row) -> Range<usize> {
    // Rows are often consecutive, and guessing so saves the cache misses of a binary search.
    let guess = rows
        .first()
        .and_then(|first| usize::try_from(row.checked_sub(*first)?).ok());
    let first = guess
        .filter(|at| rows.get(*at) == Some(&row) && (*at == 0 || rows[at - 1] < row))
        .unwrap_or_else(|| rows.partition_point(|other| *other < row));
    first
        ..first
            + rows[first..]
                .iter()
                .take_while(|other| **other == row)
                .count()
}
