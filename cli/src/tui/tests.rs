//! Tests that drive the browser with keys and read its screen.

use memcore::{Ingest, MemoryStore, Message, NewFragment, Status};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event, KeyCode};
use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::{keys, view};

fn browser(fill: impl FnOnce(&MemoryStore)) -> (tempfile::TempDir, App) {
    let folder = tempfile::tempdir().unwrap();
    let store = MemoryStore::builder()
        .path(folder.path().join("s.db"))
        .project("app")
        .model("none")
        .open()
        .unwrap();
    fill(&store);
    (folder, App::new(store, Default::default()).ok().unwrap())
}

fn press(app: &mut App, typed: &str) {
    for c in typed.chars() {
        let code = match c {
            '\n' => KeyCode::Enter,
            '\t' => KeyCode::Tab,
            '\u{1b}' => KeyCode::Esc,
            c => KeyCode::Char(c),
        };
        keys::handle(app, &Event::Key(code.into()));
    }
    while matches!(&app.screen, super::app::Screen::Pairs(own) if own.pending.is_some()) {
        super::pairs::receive(app);
    }
    while app.rows.is_searching {
        app.take_results();
    }
}

fn screen(app: &mut App, width: u16, height: u16) -> Vec<String> {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| view::draw(frame, app)).unwrap();
    let rows = terminal.backend().buffer().content.chunks(width.into());
    // The cell after a wide character is hidden by it.
    let text = |row: &[ratatui::buffer::Cell]| {
        let columns = std::iter::successors(Some(0), |column| {
            Some(column + row.get(*column)?.symbol().width().max(1))
        });
        columns
            .filter_map(|column| row.get(column))
            .map(|cell| cell.symbol())
            .collect()
    };
    rows.map(text).collect()
}

fn contents(app: &App) -> Vec<&str> {
    app.rows
        .loaded
        .iter()
        .map(|fragment| fragment.content.as_str())
        .collect()
}

#[test]
fn it_shows_the_source_turn_and_the_outlook_and_lines_up_at_any_size() {
    let (_folder, mut app) = browser(|store| {
        store
            .add("订单表不加外键约束，以后要分库分表 \u{1b}[2J".repeat(9))
            .unwrap();
        store
            .ingest(Ingest::new([Message::user(
                "Hello. Remember this: 캐시는 레디스를 사용한다",
            )]))
            .unwrap();
    });
    let lines = screen(&mut app, 120, 30);
    assert!(
        lines
            .iter()
            .all(|line| line.width() == 120 && !line.contains('\u{1b}'))
    );
    for wanted in [
        "Hello. Remember this",
        "Survival 0.70; archived on",
        "q quit",
    ] {
        assert!(lines.concat().contains(wanted), "{wanted}: {lines:#?}");
    }
    for (width, height) in [(1, 1), (10, 3), (40, 12), (80, 24)] {
        ["?", "?p", "/x", "\u{1b}e", "\u{1b}d", "n"]
            .iter()
            .for_each(|typed| (press(&mut app, typed), screen(&mut app, width, height)).0);
    }
}

#[test]
fn a_half_typed_word_finds_and_filters_narrow() {
    let (_folder, mut app) = browser(|store| {
        store
            .add(
                NewFragment::new("PostgreSQL 16 was chosen")
                    .kind("decision")
                    .created_at("40d"),
            )
            .unwrap();
        store
            .add(NewFragment::new("Lint the docs").kind("code"))
            .unwrap();
        store
            .add(NewFragment::new("Elsewhere").project("other"))
            .unwrap();
    });
    press(&mut app, "/postgr");
    assert_eq!(contents(&app), ["PostgreSQL 16 was chosen"]);
    assert_eq!(app.store.peek(&app.rows.loaded[0].id).unwrap().use_count, 0);
    press(&mut app, "\u{1b}13");
    assert_eq!(contents(&app), ["Elsewhere", "Lint the docs"]);
    press(&mut app, "2");
    assert_eq!(contents(&app), ["Lint the docs"]);
}

#[test]
fn keys_edit_pin_weigh_confirm_restore_and_delete() {
    let (_folder, mut app) = browser(|store| {
        store
            .add(NewFragment::new("a guess").status(Status::Candidate))
            .unwrap();
        store.add(NewFragment::new("a task").kind("todo")).unwrap();
    });
    press(&mut app, "e for 周一\np++xr");
    let task = app.store.peek(&app.rows.loaded[0].id).unwrap();
    assert_eq!(
        (
            task.content.as_str(),
            task.pinned,
            task.weight,
            task.status,
            task.revision
        ),
        ("a task for 周一", true, 0.7, Status::Active, 7)
    );
    press(&mut app, "cy");
    assert!(contents(&app).is_empty());
    press(&mut app, "cdn");
    keys::handle(&mut app, &Event::Paste("dy".to_owned()));
    assert_eq!(app.store.stats(false).unwrap().by_status["active"], 2);
    press(&mut app, "dyR");
    assert_eq!(contents(&app), ["a guess"]);
}

#[test]
fn a_long_list_is_read_only_as_far_as_it_is_scrolled() {
    let (_folder, mut app) =
        browser(|store| drop(store.add_many((0..3000).map(|number| format!("note {number}")))));
    assert!(app.rows.loaded.len() < 1000);
    press(&mut app, "G");
    assert!(screen(&mut app, 120, 30).concat().contains("3000 of 3000"));
}
