//! Copies a whole store into another, which may be a file or on a server.
//!
//! An export goes through a pipe into an import, so a rerun finds what is there and adds the rest.
//! What an export lacks follows: the model's calibration, tombstones, and the passages' vectors.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::export::{Export, cannot_write, export_to};
use super::{Import, ImportFormat, import};
use crate::capture::index_all_turns;
use crate::engine::{Embedding, Handle, store_embedding_in};
use crate::model::{ProjectId, Row, Vectors};
use crate::storage::Corpus;
use crate::support::{Error, Result, Stage};
use crate::write::{OnConflict, Report};

const PASSAGES_PER_ROUND: usize = 512;

pub fn copy_store(
    source: &Handle,
    target: &Handle,
    on_conflict: Option<OnConflict>,
) -> Result<Report> {
    if source.path() == target.path() {
        return Err(Error::invalid(
            "the target is the store itself; name another",
        ));
    }
    let report = copy_contents(source, target, on_conflict)?;
    if let Some(calibration) = &source.current_config()?.model.calibration {
        target.database().write(&target.wait(), |writer| {
            let model = writer.config.model.id;
            writer.put_calibration(model, calibration)
        })?;
    }
    let tombstones = source.database().read(|reader| reader.tombstones())?;
    target.write_in_slices(&target.wait(), tombstones, |writer, tombstone| {
        writer.adopt_tombstone(&tombstone)
    })?;
    index_all_turns(target)?;
    for (project, name) in target.database().read(|reader| reader.projects())? {
        let mut after = Some(0);
        while let Some(row) = after {
            source
                .watch
                .report(Stage::Write, report.turns, Some(report.turns))?;
            after = copy_passage_vectors(source, target, (project, &name), row)?;
        }
    }
    Ok(report)
}

fn copy_contents(
    source: &Handle,
    target: &Handle,
    on_conflict: Option<OnConflict>,
) -> Result<Report> {
    let options = Import {
        format: Some(ImportFormat::JsonLines),
        embed: Some(false),
        on_conflict,
        ..Import::default()
    };
    let (mut input, output) = std::io::pipe().map_err(cannot_write)?;
    let has_failed = Arc::new(AtomicBool::new(false));
    let (failed, watch) = (has_failed.clone(), source.watch.clone());
    let source =
        source.with_interrupt(move || failed.load(Ordering::Relaxed) || watch.check().is_err());
    std::thread::scope(|threads| {
        let importer = std::thread::Builder::new().spawn_scoped(threads, move || {
            let report = import(target, &mut input, &options);
            has_failed.store(report.is_err(), Ordering::Relaxed);
            // Closing the pipe early would raise SIGPIPE in a host that does not ignore it.
            let _ = std::io::copy(&mut input, &mut std::io::sink());
            report
        });
        let importer = importer.map_err(cannot_write)?;
        let exported = export_to(&source, output, &Export::new().all_projects(true));
        let report = importer
            .join()
            .map_err(|_| Error::internal("the import stopped"))??;
        exported.map(|_| report)
    })
}

/// Gives the target's next passages the vectors that the same texts have in the source. Returns the
/// last one's row, if there were any.
fn copy_passage_vectors(
    source: &Handle,
    target: &Handle,
    (project, name): (ProjectId, &str),
    after: Row,
) -> Result<Option<Row>> {
    let (model, passages) = target.database().read(|reader| {
        let model = reader.config.model.id;
        let rows = reader.of(Corpus::Passages).waiting_rows(
            model,
            Some(project),
            after,
            PASSAGES_PER_ROUND,
        )?;
        Ok((model, reader.passages(&rows)?))
    })?;
    if passages.is_empty() {
        return Ok(None);
    }
    let mut turns: Vec<String> = passages
        .iter()
        .map(|passage| passage.turn.clone())
        .collect();
    turns.dedup();
    let (known, vectors): (_, HashMap<String, Vectors>) = source.database().read(|reader| {
        let vectors = reader
            .project_id(name)?
            .map(|own| reader.passage_vectors_by_text(own, &turns));
        Ok((
            reader.config.model.clone(),
            vectors.transpose()?.unwrap_or_default(),
        ))
    })?;
    target.write_in_slices(
        &target.wait().within([name]),
        [&passages],
        |writer, passages| {
            let rows: Vec<Row> = passages.iter().map(|passage| passage.row).collect();
            for (row, text) in writer.of(Corpus::Passages).contents(&rows)? {
                let embedding =
                    vectors
                        .get(&text)
                        .zip(known.width)
                        .map(|(vectors, width)| Embedding {
                            model,
                            width,
                            fingerprint: known.fingerprint.clone(),
                            vectors: vectors.clone(),
                        });
                store_embedding_in(writer, Corpus::Passages, (project, row), embedding.as_ref())?;
            }
            Ok(())
        },
    )?;
    Ok(passages.last().map(|passage| passage.row))
}
