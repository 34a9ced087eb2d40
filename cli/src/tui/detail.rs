//! The selected memory in full, with the turn it came from and its survival curve.

use memcore::{Fragment, Outlook, Timestamp};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::symbols::Marker;
use ratatui::text::Line;
use ratatui::widgets::{Axis, Block, Chart, Dataset, GraphType, Paragraph, Wrap};

use super::app::{App, Details};
use crate::render::{count, cut, one_line, printable};

/// Longer text is truncated, because it would slow every frame. `memcore get` shows all of it.
const MAX_COLUMNS: usize = 20_000;
const CURVE_POINTS: u32 = 60;

pub fn draw(frame: &mut Frame<'_>, app: &App, area: Rect) {
    let block = Block::bordered().title(" Detail ");
    let inner = block.inner(area);
    frame.render_widget(block, area);
    let Some(fragment) = app.selected() else {
        return;
    };
    let details = app.details(fragment);
    let now = app.store.now();
    let fades = details
        .outlook
        .as_ref()
        .is_some_and(|outlook| outlook.half_life_days.is_some());
    let curve_height = if fades && inner.height >= 9 {
        (inner.height / 3).clamp(4, 8)
    } else {
        0
    };
    let [text, forecast, curve] = Layout::vertical([
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(curve_height),
    ])
    .areas(inner);
    frame.render_widget(
        Paragraph::new(lines(fragment, &details))
            .wrap(Wrap { trim: false })
            .scroll((app.detail_scroll, 0)),
        text,
    );
    if let Some(outlook) = &details.outlook {
        frame.render_widget(Line::from(describe_outlook(outlook, now)).bold(), forecast);
        draw_curve(frame, outlook, now, curve);
    }
}

pub fn paragraphs(text: &str) -> Vec<Line<'static>> {
    printable(&cut(text.to_owned(), MAX_COLUMNS))
        .replace('\t', "    ")
        .lines()
        .map(|line| Line::from(line.to_owned()))
        .collect()
}

fn lines(fragment: &Fragment, details: &Details) -> Vec<Line<'static>> {
    let listed = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let state = format!(
        "{}, {}{}",
        fragment.kind,
        fragment.status,
        if fragment.pinned { ", pinned" } else { "" }
    );
    let facts = [
        ("type", Some(state)),
        (
            "weight",
            Some(format!(
                "{}, {}",
                fragment.weight,
                count(fragment.use_count.into(), "use")
            )),
        ),
        (
            "created",
            Some(format!(
                "{}, by {}",
                fragment.created_at.local_minute(),
                fragment.source.surface
            )),
        ),
        ("project", Some(fragment.project.clone())),
        ("topic", fragment.topic.clone()),
        ("tags", listed(fragment.tags.clone())),
        (
            "files",
            listed(fragment.files.iter().map(ToString::to_string).collect()),
        ),
        ("id", Some(fragment.id.clone())),
    ];
    let mut lines = paragraphs(&fragment.content);
    lines.push(Line::default());
    lines.extend(facts.into_iter().filter_map(|(name, value)| {
        Some(Line::from_iter([
            format!("{name:<8}").dim(),
            one_line(&value?).into(),
        ]))
    }));
    match &details.turn {
        Some(turn) => {
            lines.extend([
                Line::default(),
                Line::from(format!(
                    "Source turn, in session {}",
                    one_line(&turn.session)
                ))
                .cyan(),
            ]);
            lines.extend(paragraphs(&turn.text).into_iter().map(Stylize::italic));
        }
        None if fragment.source.turn.is_some() => lines.extend([
            Line::default(),
            Line::from("Its source turn is no longer kept.").dim(),
        ]),
        None => {}
    }
    lines
}

/// The memory's survival, and when it will be archived or deleted.
fn describe_outlook(outlook: &Outlook, now: Timestamp) -> String {
    let when = |at: Timestamp| {
        if at <= now {
            "at the next sweep".to_owned()
        } else {
            format!("on {}", at.local_date())
        }
    };
    let forecast = match (outlook.delete_at, outlook.archive_at) {
        (Some(at), _) => format!("deleted {}", when(at)),
        (None, Some(at)) => format!("archived {} if unused", when(at)),
        (None, None) => "never archived".to_owned(),
    };
    format!("Survival {:.2}; {forecast}", outlook.survival)
}

fn draw_curve(frame: &mut Frame<'_>, outlook: &Outlook, now: Timestamp, area: Rect) {
    let Some(half_life) = outlook.half_life_days else {
        return;
    };
    let days = outlook
        .archive_at
        .map_or(0.0, |at| at.days_since(now) * 1.15)
        .max(half_life);
    let points: Vec<_> = (0..=CURVE_POINTS)
        .map(|step| days * f64::from(step) / f64::from(CURVE_POINTS))
        .map(|day| (day, outlook.survival_in(day)))
        .collect();
    let threshold = [(0.0, outlook.threshold), (days, outlook.threshold)];
    let top = outlook.survival.max(outlook.threshold).max(0.01);
    let line = |points| {
        Dataset::default()
            .marker(Marker::Braille)
            .graph_type(GraphType::Line)
            .data(points)
    };
    let chart = Chart::new(vec![line(&threshold[..]).red(), line(&points).green()])
        .x_axis(
            Axis::default()
                .bounds([0.0, days])
                .labels(["now".to_owned(), now.plus_days(days).local_date()])
                .dim(),
        )
        .y_axis(
            Axis::default()
                .bounds([0.0, top])
                .labels(["0".to_owned(), format!("{top:.2}")])
                .dim(),
        );
    frame.render_widget(chart, area);
}
