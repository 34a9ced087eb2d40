//! Builds a retrospective: brings each day's stored lines up to date, and rolls them up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::day::Day;
use super::files::{FileOutcome, RetroFile};
use super::markdown::{Chapter, Language, render};
use super::period::{Level, Period};
use super::{commits, condensed, files};
use crate::engine::{Handle, Purpose, Viewer};
use crate::llm::claims::{Evidence, EvidenceKind};
use crate::llm::{Llm, Question, claims};
use crate::model::{DERIVED, Filter, Line, ProjectId, Section, id_of, merge_lines};
use crate::project;
use crate::project::DerivedName;
use crate::settings::{Config, catalog};
use crate::storage::{Milestone, Reader, RetroPart, TombstoneKind};
use crate::support::{ErrorKind, Result, Timestamp, Warning, When, paths};

const INSTRUCTIONS: &str = "The evidence is one project's work in one period. Sum it up for its \
     developer in up to five statements: what was achieved, what was decided and why, and what \
     is left open. Write in the language whose code is `language`.";

/// A request for a retrospective. By default: today, for the handle's project.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Retro {
    /// The length of the period. By default the one that `date` implies, or else a day.
    pub period: Option<Level>,
    /// Any time in the period, or its name, such as `2026-W23`, `2026-06`, `2026-Q2`, `2026` or
    /// `last week`. By default now.
    pub date: Option<When>,
    /// A folder to write the retrospective into, with those of the shorter periods that it
    /// contains. By default no files are written.
    #[cfg_attr(feature = "schema", schemars(extend("format" = "path")))]
    pub out: Option<PathBuf>,
    /// The language of the headings and of an LLM's overview. By default the setting
    /// `retro.language`.
    pub language: Option<Language>,
    /// The projects to cover, in place of the handle's project.
    pub projects: Option<Vec<String>>,
    /// Whether to cover every project that is not excluded. It cannot be combined with `projects`.
    pub all_projects: bool,
}

impl Retro {
    /// A request for the current day, week, month, quarter or year.
    pub fn new(period: Level) -> Self {
        Self {
            period: Some(period),
            ..Self::default()
        }
    }

    setters! {
        some date: When, some out: PathBuf, some language: Language, each projects: String,
        set all_projects: bool,
    }
}

/// A report of what was done, decided and left open in a period.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Retrospective {
    /// The length of the period.
    pub period: Level,
    /// The period's name, such as `2026-W23`.
    pub name: String,
    /// The report, as Markdown with front matter.
    pub markdown: String,
    /// The projects that appear in the report. Those with no activity are left out.
    pub projects: Vec<String>,
    /// How many days were new or had changed and so were built, summed over the projects.
    pub rebuilt: u64,
    /// The files in the `out` folder and what happened to each. Empty without `out`.
    pub files: Vec<RetroFile>,
    /// Problems that did not stop the report, such as unreadable commits or a failed LLM call.
    pub warnings: Vec<Warning>,
}

/// One project's lines, by the name of their day.
struct Journal {
    project: (ProjectId, String),
    days: BTreeMap<String, Vec<Line>>,
}

impl Journal {
    /// The period's lines, condensed from those of the level below.
    fn lines(&self, period: Period) -> Vec<Line> {
        let parts = match period.level {
            Level::Daily => self.days.get(&period.name()).into_iter().cloned().collect(),
            _ => period
                .parts()
                .into_iter()
                .map(|part| self.lines(part))
                .collect(),
        };
        condensed(parts, period.lines_per_section())
    }

    /// The project's part of the report, or `None` if it has no lines in the period.
    fn chapter(&self, period: Period) -> Option<Chapter> {
        let days = self
            .days
            .range(period.first.to_string()..=period.last.to_string())
            .map(|(_, lines)| lines.clone());
        let mut totals = [0; 7];
        condensed(days.collect(), usize::MAX)
            .iter()
            .for_each(|line| totals[line.section as usize] += 1);
        Some(Chapter {
            project: self.project.1.clone(),
            lines: self.lines(period),
            totals,
        })
        .filter(|chapter| !chapter.lines.is_empty())
    }
}

/// The state of one `build_retro` call.
struct ReportBuilder<'a> {
    store: &'a Handle,
    config: &'a Config,
    language: Language,
    journals: Vec<Journal>,
    warnings: Vec<Warning>,
}

/// What was done, decided and left open in a period, by project, with the commits made. Every line
/// cites its ids.
pub fn build_retro(store: &Handle, request: Retro) -> Result<Retrospective> {
    let Retro {
        period,
        date,
        out,
        language,
        projects,
        all_projects,
    } = request;
    let config = store.current_config()?;
    let period = Period::find(period, date.as_ref(), store.now())?;
    let scope = store.database().read(|reader| {
        store.scope_for(
            reader,
            &Filter {
                projects,
                all_projects,
                ..Filter::default()
            },
            false,
            Purpose::Context,
        )
    })?;
    let language = language.map_or_else(
        || {
            config
                .of(&scope.main)
                .lookup(catalog::RETRO_LANGUAGE)
                .0
                .as_str()
                .unwrap_or_default()
                .parse()
        },
        Ok,
    )?;
    let warnings = Vec::from_iter(scope.refusal.clone());
    let mut builder = ReportBuilder {
        store,
        config: &config,
        language,
        journals: Vec::new(),
        warnings,
    };
    let mut rebuilt = 0;
    // A month's files include its first and last weeks in full, so refresh those days too.
    let [first, last] =
        [period.first, period.last].map(|day| Period::containing(Level::Weekly, day));
    let refresh_range = if out.is_some() && period.level != Level::Daily {
        Period {
            first: first.first,
            last: last.last,
            ..period
        }
    } else {
        period
    };
    let covers = |name: &str| {
        scope
            .projects
            .iter()
            .any(|(_, own)| own == config.canonical(name))
    };
    for project in scope.projects.iter().cloned() {
        let (lines, changed) = refresh_days(
            store,
            (project.0, &project.1),
            refresh_range,
            &mut builder.warnings,
        )?;
        let days = by_local_day(lines, &config, &store.default_viewer(&config, &project.1));
        rebuilt += changed;
        builder.journals.push(Journal { project, days });
    }
    let (markdown, projects) = builder.page(period, true)?;
    let mut files = Vec::new();
    if let Some(folder) = out.as_deref().map(paths::expand_home) {
        let mut periods = vec![period];
        while let Some(own) = periods.pop() {
            let (markdown, projects) = builder.page(own, false)?;
            files.extend(
                files::write(&folder, own, &markdown, projects.is_empty(), covers)?
                    .filter(|file| {
                        files
                            .iter()
                            .all(|known: &RetroFile| known.path != file.path)
                    })
                    .into_iter()
                    .collect::<Vec<_>>(),
            );
            periods.extend(own.parts().into_iter().rev().map(Period::whole));
        }
    }
    let kept = files
        .iter()
        .filter(|file| file.outcome == FileOutcome::Kept);
    builder.warnings.extend(kept.map(|file| {
        Warning::new(
            "file_kept",
            format!(
                "{} has been edited or tells of other projects, and was left as it is; \
                 remove it to have it written again",
                file.path
            ),
        )
    }));
    Ok(Retrospective {
        period: period.level,
        name: period.name(),
        markdown,
        projects,
        rebuilt,
        files,
        warnings: builder.warnings,
    })
}

/// Stores the lines of the days whose turns are about to expire at `cutoff`. Does nothing for a
/// project that has no retrospectives.
pub fn keep_days_before(
    store: &Handle,
    project: (ProjectId, &str),
    cutoff: Timestamp,
) -> Result<()> {
    let span = store.database().read(|reader| {
        Ok(if reader.has_retros(project.0)? {
            reader.expiring_span(project.0, cutoff)?
        } else {
            None
        })
    })?;
    let Some((first, last)) = span.map(|(first, last)| (first.zoned().date(), last.zoned().date()))
    else {
        return Ok(());
    };
    refresh_days(
        store,
        project,
        Period {
            level: Level::Yearly,
            first,
            last,
        },
        &mut Vec::new(),
    )
    .map(drop)
}

/// Brings the stored lines of each day in the range up to date. Returns them, with the stored lines
/// of the two adjacent days, and the number of days that were rebuilt.
fn refresh_days(
    store: &Handle,
    (project, name): (ProjectId, &str),
    refresh_range: Period,
    warnings: &mut Vec<Warning>,
) -> Result<(Vec<Line>, u64)> {
    let config = store.current_config()?;
    let mut rebuilt = 0;
    let mut lines = store
        .database()
        .read(|reader| lines_around(reader, project, refresh_range))?;
    let commits = match checkout_for(store, &config, (project, name))?
        .map(|checkout| commits::between(&checkout, refresh_range.span(), &store.watch))
    {
        Some(Err(error)) if error.kind() == ErrorKind::Io => {
            warnings.push(Warning::new(
                "no_commits",
                format!("the commits of {name} are left out: {error}"),
            ));
            Vec::new()
        }
        found => found.transpose()?.unwrap_or_default(),
    };
    for period in refresh_range.days() {
        store.watch.check()?;
        let refresh = |reader: &Reader<'_>| refreshed(reader, project, period, &commits);
        let (mut part, is_built) = store.database().read(refresh)?;
        if is_built && !store.database().is_read_only() {
            // Rebuild under the write lock, so that text deleted in the meantime is not stored.
            part = store.database().write(&store.wait().in_bulk(), |writer| {
                let (part, _) = refresh(writer)?;
                writer.put_retro_part(project, &part).map(|()| part)
            })?;
        }
        rebuilt += u64::from(is_built);
        lines.extend(part.lines);
    }
    Ok((lines, rebuilt))
}

/// The checkout to read commits from: the handle's, or else the one that a conversation last ran
/// in, if that still belongs to this project.
fn checkout_for(
    store: &Handle,
    config: &Config,
    (project, name): (ProjectId, &str),
) -> Result<Option<PathBuf>> {
    let noted = store
        .database()
        .read(|reader| reader.milestone(project, Milestone::Checkout))?
        .and_then(|(_, folder)| folder);
    let is_own = |folder: &&Path| {
        folder.is_absolute()
            && DerivedName::from_path(folder)
                .is_ok_and(|derived| config.canonical(&derived.name) == name)
    };
    let known = noted
        .as_deref()
        .into_iter()
        .chain([name])
        .map(Path::new)
        .find(is_own);
    Ok(store
        .root_for(config, name)
        .or(known)
        .and_then(project::checkout_of))
}

/// The stored lines of the days just before and after the period. If those days were stored in
/// another time zone, some of their lines belong to the period.
fn lines_around(reader: &Reader<'_>, project: ProjectId, period: Period) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for day in [period.first.yesterday(), period.last.tomorrow()]
        .into_iter()
        .flatten()
    {
        lines.extend(
            reader
                .retro_part(project, &day.to_string())?
                .unwrap_or_default()
                .lines,
        );
    }
    Ok(lines)
}

/// Groups lines by local date, leaving out those private to a peer other than the default user.
fn by_local_day(lines: Vec<Line>, config: &Config, viewer: &Viewer) -> BTreeMap<String, Vec<Line>> {
    let mut days = BTreeMap::<_, Vec<_>>::new();
    for line in lines {
        if viewer.sees_owner(line.peer.as_deref().map(|peer| config.canonical_peer(peer))) {
            days.entry(line.at.zoned().date().to_string())
                .or_default()
                .push(line);
        }
    }
    days.into_iter()
        .map(|(day, lines)| {
            let mut lines = merge_lines(lines, Vec::new());
            lines.retain(|line| !line.is_blank());
            (day, lines)
        })
        .filter(|(_, lines)| !lines.is_empty())
        .collect()
}

/// The day's up-to-date lines, and whether they had to be rebuilt.
fn refreshed(
    reader: &Reader<'_>,
    project: ProjectId,
    period: Period,
    commits: &[Line],
) -> Result<(RetroPart, bool)> {
    let (start, end) = period.span();
    let day = Day {
        end,
        turns: reader
            .turns_between(project, start, end)?
            .into_iter()
            .map(|stored| stored.turn)
            .collect(),
        fragments: reader
            .records_of_day(project, start, end)?
            .into_iter()
            .filter(|record| !crate::model::is_attachment_type(&record.fragment.kind))
            .map(|record| record.shared())
            .collect(),
        commits: commits
            .iter()
            .filter(|commit| (start..end).contains(&commit.at))
            .cloned()
            .collect(),
    };
    let stored = reader.retro_part(project, &period.name())?;
    let digest = day.digest();
    let mut part = stored.clone().unwrap_or(RetroPart {
        period: period.name(),
        ..RetroPart::default()
    });
    if part.digest == digest || (day.is_empty() && stored.is_none()) {
        return Ok((part, false));
    }
    // Keep a line whose source has expired or is on another machine, since it cannot be rebuilt.
    let mut kept = Vec::new();
    for line in part.lines {
        let mut has_sources = true;
        for id in &line.citations {
            has_sources &=
                reader.record_by_id(id)?.is_some() || reader.turn(project, id)?.is_some();
        }
        let is_rebased = line.section == Section::Commits
            && day
                .commits
                .iter()
                .any(|commit| commit.text == line.text || commit.at == line.at);
        // Also keep changed files: a file's note moves to the day of its next change, so this day's
        // line could not be rebuilt.
        let stays = line.section == Section::Changed || line.is_blank();
        kept.extend(((!has_sources && !is_rebased) || stays).then_some(line));
    }
    let around = lines_around(reader, project, period)?;
    let is_already_reported = |line: &Line| {
        let is_summary = day.fragments.iter().any(|fragment| {
            fragment.kind == "session_summary"
                && fragment.source.surface == DERIVED
                && line.citations.contains(&fragment.id)
        });
        let mut reported = kept.iter().chain(
            around
                .iter()
                .filter(|old| (start..end).contains(&old.at) && old.citations != line.citations),
        );
        is_summary
            && reported.any(|old| old.section == Section::Done && old.session == line.session)
    };
    let fresh: Vec<_> = day
        .lines()
        .into_iter()
        .filter(|line| !is_already_reported(line))
        .filter_map(|line| reader.config.rules.redactor().retro_line(line))
        .collect();
    part.digest = digest;
    part.lines = merge_lines(kept, fresh);
    Ok((part, true))
}

impl ReportBuilder<'_> {
    /// Returns the period's Markdown and the projects in it. Only the requested period gets a new
    /// overview from the LLM.
    fn page(&mut self, period: Period, is_requested: bool) -> Result<(String, Vec<String>)> {
        let mut chapters = Vec::new();
        for journal in &self.journals {
            let Some(mut chapter) = journal.chapter(period) else {
                continue;
            };
            let llm = self
                .store
                .synthesis_llm(self.config, &chapter.project)?
                .filter(|_| {
                    is_requested
                        && self
                            .warnings
                            .iter()
                            .all(|warning| warning.code != "llm_failed")
                });
            match self.overview(journal.project.0, period, &chapter.lines, llm) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Model | ErrorKind::InvalidInput) =>
                {
                    self.warnings.push(Warning::new(
                        "llm_failed",
                        format!("the retrospective has no overview: {error}"),
                    ));
                }
                overview => chapter.lines.extend(overview?),
            }
            chapters.push(chapter);
        }
        let has_lines = |part: &Period| {
            self.journals
                .iter()
                .any(|journal| !journal.lines(*part).is_empty())
        };
        let parts: Vec<_> = period
            .parts()
            .into_iter()
            .filter(has_lines)
            .map(Period::whole)
            .collect();
        Ok((
            render(period, &chapters, &parts, self.language),
            chapters
                .into_iter()
                .map(|chapter| chapter.project)
                .collect(),
        ))
    }

    /// The stored overview if it was made from these lines, or else a new one if `llm` is given.
    fn overview(
        &self,
        project: ProjectId,
        period: Period,
        lines: &[Line],
        llm: Option<Llm>,
    ) -> Result<Vec<Line>> {
        let as_evidence = |line: &Line| Evidence {
            id: line.citations[0].clone(),
            kind: EvidenceKind::Fragment,
            text: format!(
                "{}: {} {}",
                line.section,
                line.text,
                line.outcome.as_deref().unwrap_or_default()
            ),
            at: line.at,
            peer: None,
        };
        let store = self.store;
        let evidence = lines.iter().map(as_evidence).collect::<Vec<_>>();
        let input = &json!({
            "period": period.name(),
            "language": self.language,
            "evidence": claims::listing(&evidence),
        })
        .to_string();
        let name = format!("overview/{}", period.name());
        let digest = id_of(&[input]);
        let stored = store
            .database()
            .read(|reader| reader.retro_part(project, &name))?
            .filter(|part| part.digest == digest);
        let Some(llm) = llm.filter(|_| stored.is_none()) else {
            return Ok(stored.unwrap_or_default().lines);
        };
        let instructions = &format!("{INSTRUCTIONS} {}", claims::RULES);
        let schema = &claims::schema(&["statements"], &[]);
        let reply = llm.ask(
            &Question {
                instructions,
                input,
                schema,
            },
            None,
            &store.watch,
        )?;
        let overview = store
            .checked_claims(&reply["statements"], &evidence)?
            .0
            .into_iter()
            .map(|claim| {
                let cited = lines
                    .iter()
                    .filter(|line| claim.citations.contains(&line.citations[0]));
                Line {
                    citations: cited.flat_map(|line| line.citations.clone()).collect(),
                    ..Line::new(Section::Overview, period.span().0, claim.text, "", 0)
                }
            });
        let part = RetroPart {
            period: name,
            digest,
            lines: overview.collect(),
        };
        if !store.database().is_read_only() {
            store.database().write(&store.wait(), |writer| {
                let tombstones = part
                    .lines
                    .iter()
                    .flat_map(|line| &line.citations)
                    .map(|id| writer.tombstone(id))
                    .collect::<Result<Vec<_>>>()?;
                let is_deleted = tombstones
                    .iter()
                    .flatten()
                    .any(|tombstone| tombstone.kind == TombstoneKind::Deleted);
                if is_deleted {
                    Ok(())
                } else {
                    writer.put_retro_part(project, &part)
                }
            })?;
        }
        Ok(part.lines)
    }
}
