//! Draws the browser: the filters, the search line, the list, the detail pane and the key hints.

use memcore::{Fragment, Status};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Paragraph, Wrap};
use tui_input::Input;
use unicode_width::UnicodeWidthStr;

use super::app::{App, Mode, Screen};
use super::{detail, keys, pairs};
use crate::render::{cut, one_line};

/// Under this many columns, the detail goes below the list.
const MIN_SIDE_BY_SIDE_WIDTH: u16 = 100;
const TYPE_COLUMNS: usize = 8;

pub fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let [filters, search, body, footer] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    frame.render_widget(filter_line(app, filters.width), filters);
    match &mut app.screen {
        Screen::Memories => draw_memories(frame, app, search, body),
        Screen::Pairs(own) => pairs::draw(frame, own, search.union(body)),
        Screen::Conversations(own) => own.draw(frame, search.union(body)),
    }
    frame.render_widget(
        Line::from_iter(
            keys::hints(app)
                .iter()
                .flat_map(|(key, what)| [key.cyan().bold(), format!(" {what}  ").into()]),
        ),
        footer,
    );
    if let Some((message, is_failure)) = &app.message {
        let message = &crate::advice::with_commands(message);
        let lines = (message.width() as u16 / body.width.max(1) + 1).min(body.height);
        let area = Rect {
            y: body.bottom() - lines,
            height: lines,
            ..body
        };
        frame.render_widget(Clear, area);
        frame.render_widget(
            Paragraph::new(one_line(message))
                .wrap(Wrap { trim: true })
                .fg(if *is_failure {
                    Color::Red
                } else {
                    Color::Green
                }),
            area,
        );
    }
    if matches!(app.mode, Mode::Help) {
        let lines: Vec<_> = keys::HELP
            .iter()
            .map(|(key, what)| {
                Line::from_iter([format!(" {key:<9}").cyan().bold(), (*what).into()])
            })
            .collect();
        let area = frame.area().centered(
            Constraint::Length(60),
            Constraint::Length(lines.len() as u16 + 2),
        );
        frame.render_widget(Clear, area);
        frame.render_widget(
            Paragraph::new(lines).block(Block::bordered().title(" Keys ")),
            area,
        );
    }
}

fn draw_memories(frame: &mut Frame<'_>, app: &mut App, search: Rect, body: Rect) {
    let [list, side] = match body.width >= MIN_SIDE_BY_SIDE_WIDTH {
        true => Layout::horizontal([Constraint::Percentage(58), Constraint::Fill(1)]).areas(body),
        false => Layout::vertical([Constraint::Percentage(45), Constraint::Fill(1)]).areas(body),
    };
    draw_list(frame, app, list);
    detail::draw(frame, app, side);
    match &app.mode {
        Mode::Edit(_, input) => draw_input(frame, "Edit: ", input, true, search),
        Mode::Delete(fragments) => frame.render_widget(
            Line::from(match &fragments[..] {
                [only] => format!(
                    "Delete for good? {}",
                    head(&only.content, search.width.into())
                ),
                all => format!("Delete these {} for good?", all.len()),
            })
            .red()
            .bold(),
            search,
        ),
        mode => draw_input(
            frame,
            "/ ",
            &app.query,
            matches!(mode, Mode::Search),
            search,
        ),
    }
}

/// The start of a text on one line. Only that much is read, since a memory may be very long.
pub fn head(text: &str, columns: usize) -> String {
    cut(
        one_line(&text[..text.floor_char_boundary(columns * 4 + 16)]),
        columns,
    )
}

fn filter_line(app: &App, width: u16) -> Line<'static> {
    let filters = &app.filters;
    let max_width = usize::from(width).saturating_sub(66).max(12);
    let entry = |(index, selector): (usize, &super::filters::Selector)| {
        [
            (index + 1).to_string().cyan().bold(),
            format!(" {}: ", selector.name).dim(),
            format!("{}  ", head(selector.choice(), max_width)).bold(),
        ]
    };
    Line::from_iter(
        [
            &filters.project,
            &filters.kind,
            &filters.time,
            &filters.status,
        ]
        .into_iter()
        .enumerate()
        .flat_map(entry),
    )
}

pub fn draw_input(frame: &mut Frame<'_>, label: &str, input: &Input, has_cursor: bool, area: Rect) {
    let [label_area, field] =
        Layout::horizontal([Constraint::Length(label.len() as u16), Constraint::Fill(1)])
            .areas(area);
    let scroll = input.visual_scroll(usize::from(field.width.saturating_sub(1)));
    frame.render_widget(label.cyan().bold(), label_area);
    match input.value() {
        "" if !has_cursor => frame.render_widget("search".dim(), field),
        value => frame.render_widget(Paragraph::new(value).scroll((0, scroll as u16)), field),
    }
    if has_cursor {
        frame.set_cursor_position((
            field.x + input.visual_cursor().saturating_sub(scroll) as u16,
            field.y,
        ));
    }
}

/// Only the rows on screen are laid out, so the length of the list costs nothing.
fn draw_list(frame: &mut Frame<'_>, app: &mut App, area: Rect) {
    let count = app.rows.loaded.len();
    let noun = if app.filters.shows_candidates() {
        "Candidates"
    } else {
        "Memories"
    };
    let more = if app.rows.is_searching {
        ", searching…"
    } else if app.rows.has_more() {
        "+"
    } else {
        ""
    };
    let marked = match app.marked.len() {
        0 => String::new(),
        marked => format!(", {marked} marked"),
    };
    let block = Block::bordered().title(format!(
        " {noun}: {} of {count}{more}{marked} ",
        (app.cursor + 1).min(count)
    ));
    let inner = block.inner(area);
    app.height = usize::from(inner.height).max(1);
    app.top = app
        .top
        .clamp((app.cursor + 1).saturating_sub(app.height), app.cursor);
    let line = |(index, fragment): (usize, &Fragment)| {
        let line = row(
            fragment,
            app.marked.contains(&fragment.id),
            app.filters.project.choice(),
            inner.width.into(),
        );
        if index == app.cursor {
            line.reversed()
        } else {
            line
        }
    };
    let mut lines: Vec<_> = app
        .rows
        .loaded
        .iter()
        .enumerate()
        .skip(app.top)
        .take(app.height)
        .map(line)
        .collect();
    if count == 0 && !app.rows.is_searching {
        lines.push(Line::from("Nothing here. Keys 1 to 4 change the filters.").dim());
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn row(fragment: &Fragment, is_marked: bool, project: &str, width: usize) -> Line<'static> {
    let kind = match fragment.kind.as_str() {
        "session_summary" => "summary",
        "tool_probability" => "command",
        other => other,
    };
    let marks = [
        fragment.pinned.then_some("pinned"),
        (fragment.status != Status::Active).then_some(fragment.status.as_str()),
        (fragment.project != project)
            .then(|| fragment.project.rsplit(['/', '\\']).next())
            .flatten(),
    ];
    let marks: String = marks
        .iter()
        .flatten()
        .map(|mark| format!("[{}] ", head(mark, 16)))
        .collect();
    let mut spans = vec![
        if is_marked { "* " } else { "" }.cyan().bold(),
        format!("{} ", fragment.created_at.local_date()).dim(),
        format!("{:<TYPE_COLUMNS$} ", head(kind, TYPE_COLUMNS)).fg(colour(kind)),
        marks.yellow(),
    ];
    let max_width = width.saturating_sub(spans.iter().map(Span::width).sum());
    let content = head(&fragment.content, max_width);
    spans.push(
        format!(
            "{content}{}",
            " ".repeat(max_width.saturating_sub(content.width()))
        )
        .into(),
    );
    Line::from(spans)
}

fn colour(kind: &str) -> Color {
    match kind {
        "decision" => Color::Magenta,
        "insight" => Color::Green,
        "code" => Color::LightBlue,
        "todo" => Color::Yellow,
        _ => Color::Reset,
    }
}
