use std::io::Read;

use memcore::{
    DateOrder, Edit, Export, ExportFormat, Filter, Import, MemoryStore, NewFragment, Report,
    Search, Status, Sweep,
};
use serde_json::{Value, json};

use crate::support::*;

fn rich_store() -> (Scratch, MemoryStore) {
    let (scratch, store) = fresh("external:2");
    store.set_config("half_life.runbook", 10, false).unwrap();
    store.set_config("recall.limit", 9, true).unwrap();
    store.alias_project("nickname", "test").unwrap();
    let full = NewFragment::new("first password=hunter2 \u{9b}")
        .key("k")
        .kind("runbook")
        .tags(["a"])
        .files(["a.rs:1-2"])
        .peer("ada")
        .session("s")
        .weight(0.123_456_789);
    let id = add(
        &store,
        full.metadata("n", json!({"z": 1, "a": [0.1, null]}))
            .pinned(true)
            .expires_at("900d"),
    );
    add(
        &store,
        NewFragment::new("fades")
            .kind("tool_probability")
            .status(Status::Candidate),
    );
    scratch.clock.advance_days(50.0);
    store
        .update(&id, Edit::new().content("second").vector([0.6, 0.8]))
        .unwrap();
    ["old", "new"]
        .iter()
        .for_each(|text| drop(add(&store, NewFragment::new(*text).topic("t"))));
    add(&store, NewFragment::new("elsewhere").project("other"));
    store.get(&id).unwrap();
    store.sweep(Sweep::new()).unwrap();
    (scratch, store)
}

#[test]
fn an_export_reads_back_whole_and_a_second_import_changes_nothing() {
    let (_scratch, store) = rich_store();
    let whole = || Export::new().all_projects(true);
    for format in &[ExportFormat::JsonLines, ExportFormat::Json] {
        let file = exported(&store, whole().format(*format));
        let scratch = Scratch::new("unnamed");
        let copy = scratch.builder().open().unwrap();
        for (created, duplicate) in [(5, 0), (0, 5)] {
            let report = copy.import(file.as_bytes(), &Import::new()).unwrap();
            assert_eq!(
                (
                    report.created,
                    report.duplicate,
                    report.errors,
                    report.warnings
                ),
                (created, duplicate, vec![], vec![])
            );
            assert_eq!(exported(&copy, whole()), exported(&store, whole()));
        }
        assert_eq!(
            found(&copy, Search::near([0.6, 0.8]).touch(false)),
            ["second"]
        );
        assert_eq!(
            copy.history(memcore::Target::key("k")).unwrap(),
            store.history(memcore::Target::key("k")).unwrap()
        );
    }
}

#[test]
fn an_export_keeps_to_its_project_and_can_be_imported_as_another() {
    let (_scratch, store) = rich_store();
    store.exclude_project("other").unwrap();
    let file = exported(&store, Export::new());
    assert!(!file.contains("elsewhere") && !file.contains("other"));
    assert_eq!(
        store
            .import(file.as_bytes(), &Import::new().project("copy"))
            .unwrap()
            .created,
        4
    );
    assert_eq!(
        listed(&store, Filter::new().project("copy")),
        listed(&store, Filter::new())
    );
    assert_eq!(
        code(store.export(store.path(), &Export::new())),
        "invalid_input"
    );
}

#[test]
fn a_backup_is_a_whole_store() {
    let (_scratch, store) = rich_store();
    let target = Scratch::in_file("external:2");
    if is_on_server() {
        return assert_eq!(code(store.backup(target.path())), "invalid_input");
    }
    store.backup(target.path()).unwrap();
    assert_eq!(files_in(target.folder.path()), [target.path()]);
    assert_eq!(everything(&target.open()), everything(&store));
    assert_eq!(code(store.backup(target.path())), "conflict");
}

fn import(file: impl AsRef<[u8]>, options: Import) -> (Report, Value) {
    let (_scratch, store) = fresh("none");
    let report = store.import(file.as_ref(), &options).unwrap();
    let row = |f: memcore::Fragment| {
        json!([
            f.key,
            f.content,
            f.kind,
            f.weight,
            f.created_at.local_date(),
            f.tags,
            f.metadata
        ])
    };
    (report, everything(&store).into_iter().map(row).collect())
}

fn failures(report: &Report) -> Vec<(u64, &str)> {
    report
        .errors
        .iter()
        .map(|error| (error.line.unwrap(), error.message.as_str()))
        .collect()
}

#[test]
fn files_as_people_save_them_give_the_same_fragments() {
    let clean = "Issue id,Summary,type,weight,created_at,tags,Status\n7,\"外键, \"\"no\"\"\nreally\",decision,0.8,2026-03-25,\"a,b\",Open\n";
    let expected = json!([["7", "外键, \"no\"\nreally", "decision", 0.8, "2026-03-25", ["a", "b"], {"Status": "Open"}]]);
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let object = r#"{"Issue id": 7, "Summary": "外键, \"no\"\nreally", "type": "decision", "weight": 0.8, "created_at": "2026-03-25", "tags": ["a", "b"], "metadata": {"Status": "Open"}}"#;
    let files: [Vec<u8>; 9] = [
        clean.into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        utf16,
        format!("Bug report, March\n\n{clean}\n,,,\n").into(),
        " ISSUE ID ;summary;Type;Weight;Created At;Tags;Status\n7;\"外键, \"\"no\"\"\nreally\"; Decision ;0,8;25.03.2026;a,b;Open".into(),
        "Issue id\tSummary\ttype\tweight\tcreated_at\ttags\tStatus\n7\t\"外键, \"\"no\"\"\nreally\"\tdecision\t80%\t25/Mar/26\ta;b\tOpen\n".into(),
        format!("{object}\n\n").into(),
        format!("[\n{object}\n]").into(),
        object.replace(", \"type", ",\n\"type").into(),
    ];
    for file in files {
        let (report, rows) = import(
            &file,
            Import::new()
                .map("content", "Summary")
                .map("key", "Issue id"),
        );
        assert_eq!(
            (rows, failures(&report)),
            (expected.clone(), vec![]),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn a_table_whose_first_column_is_a_number_sign_is_no_heading() {
    let (_scratch, store) = fresh("none");
    let table = "#,Summary,Type\n1,Use ULIDs,Decision\n2,Add limits,Todo\n";
    let error = store.import(table.as_bytes(), &Import::new()).unwrap_err();
    assert!(error.message().contains("no content column"), "{error}");
}

#[test]
fn a_url_in_quotes_is_not_taken_for_a_path() {
    for quote in ['"', '\''] {
        let url = format!("{quote}postgres://user:pw123@127.0.0.1:1/db{quote}");
        let opened = memcore::MemoryStore::builder()
            .path(url)
            .model("none")
            .create(false)
            .open();
        assert_eq!(code(opened.map(drop)), "invalid_input");
    }
}

#[test]
fn bad_rows_are_listed_by_line_and_the_rest_land() {
    let (report, rows) = import(b"content,created_at\r\n\r\ngood,\r\n\"two\r\nlines\",03/04/2026\r\nbad \xff,\r\na,b,c\r\nlast,\r\n\"open,\r\nlost,\r\n", Import::new());
    let expected = [
        (4, "the option `date_order`"),
        (6, "the option `encoding`"),
        (7, "3 cells"),
        (9, "never closed"),
    ];
    assert!(
        failures(&report)
            .iter()
            .zip(expected)
            .all(|((line, message), (wanted, cause))| *line == wanted && message.contains(cause)),
        "{report:?}"
    );
    assert_eq!(report.errors.len(), expected.len());
    assert_eq!((report.failed, rows.as_array().unwrap().len()), (4, 2));

    for (file, lines) in [
        (
            "{broken\n{\"content\": \"a\"}\n[1]\n{\"text\": \"b\"}\n",
            vec![1, 3, 4],
        ),
        (
            "[{\"content\": \"a\"},\n{\"content\": 1 2},\n{\"content\": \"cut",
            vec![2, 3],
        ),
    ] {
        let (report, _) = import(file, Import::new());
        assert_eq!(
            (
                report.created,
                failures(&report)
                    .iter()
                    .map(|(line, _)| *line)
                    .collect::<Vec<_>>()
            ),
            (1, lines)
        );
    }
}

#[test]
fn options_settle_what_a_file_leaves_open() {
    let (_, rows) = import(
        b"content,created_at,Notes\n\xcd\xe2\xbc\xfc,03/04/2026,x\n",
        Import::new()
            .encoding("gbk")
            .date_order(DateOrder::DayFirst)
            .kind("todo")
            .ignore(["notes"]),
    );
    assert_eq!(
        rows,
        json!([[null, "外键", "todo", 0.5, "2026-04-03", [], {}]])
    );

    let (_scratch, store) = fresh("none");
    let refusal = |options: Import| {
        store
            .import(&b"Id,Summary\n1,text\n"[..], &options)
            .unwrap_err()
            .to_string()
    };
    assert!(
        refusal(Import::new()).contains("content=COLUMN. The columns are: \"Id\", \"Summary\"")
    );
    assert!(
        refusal(Import::new().map("content", "Summary").map("key", "Ticket"))
            .contains("no column \"Ticket\"")
    );
    assert!(refusal(Import::new().map("body", "Summary")).contains("the fields are"));
}

#[test]
fn a_line_past_the_limit_is_refused_by_name() {
    let (_scratch, store) = fresh("none");
    let huge = || std::io::repeat(b'x').take(memcore::limits::LINE_BYTES as u64 + 100_000);
    for (start, end) in [
        ("{\"content\": \"fine\"}\n{\"content\": \"", "\"}\n"),
        ("[{\"content\": \"fine\"},\n{\"content\": \"", "\"}]"),
        ("content\n", "\n"),
    ] {
        let report = store
            .import(
                start.as_bytes().chain(huge()).chain(end.as_bytes()),
                &Import::new(),
            )
            .unwrap();
        assert!(
            matches!(failures(&report)[..], [(2, message)] if message.contains("64 MiB")),
            "{report:?}"
        );
    }
}

#[test]
fn an_export_s_settings_do_not_reach_the_projects_that_were_there() {
    let (_from, source) = fresh("none");
    let (_to, target) = fresh("none");
    add(&source, "text");
    source.set_config("forget.capacity", 1, false).unwrap();
    add(&target, NewFragment::new("text").project("other"));
    target
        .import(exported(&source, Export::new()).as_bytes(), &Import::new())
        .unwrap();
    let capacities = [target.clone(), target.scoped("other").unwrap()]
        .map(|store| store.get_config("forget.capacity").unwrap().value);
    assert_eq!(capacities, [json!(1), json!(null)]);
}

#[test]
fn a_later_export_brings_its_revisions_an_earlier_one_undoes_none_and_a_cut_one_is_named() {
    let (_from, source) = fresh("none");
    let (_to, target) = fresh("none");
    let id = add(&source, "v1");
    let earlier = exported(&source, Export::new());
    ["v2", "v3"]
        .iter()
        .for_each(|text| drop(source.update(&id, Edit::new().content(*text)).unwrap()));
    let later = exported(&source, Export::new());
    for (file, options) in [
        (&earlier, Import::new()),
        (&later, Import::new()),
        (
            &earlier,
            Import::new().on_conflict(memcore::OnConflict::Update),
        ),
    ] {
        assert_eq!(target.import(file.as_bytes(), &options).unwrap().errors, []);
    }
    assert_eq!(target.history(&id).unwrap(), source.history(&id).unwrap());
    let cut = later.trim_end().rsplit_once('\n').unwrap().0;
    assert!(
        target
            .import(cut.as_bytes(), &Import::new())
            .unwrap()
            .errors[0]
            .message
            .contains("cut short")
    );
}

#[test]
fn what_a_lenient_reader_would_mangle_is_refused() {
    let (report, rows) = import(
        "key,content\n1,\"a 5 inch\n2,second\n3,\"third\"\n4,fine\n",
        Import::new(),
    );
    assert!(
        matches!(failures(&report)[..], [(2, message)] if message.contains("ends on line 4")),
        "{report:?}"
    );
    assert_eq!(rows[0][1], "fine");
    assert_eq!(
        import(
            r#"{"content": "a", "key": 12345678901234567890123}"#,
            Import::new()
        )
        .0
        .failed,
        1
    );

    let (_scratch, store) = fresh("none");
    assert_eq!(
        code(store.import(
            &b"Name,Category\nTypo,Content\nSlow,DB\n"[..],
            &Import::new()
        )),
        "invalid_input"
    );
    store
        .import(
            &br#"{"content": "ticket", "project": "HADOOP"}"#[..],
            &Import::new().project("test"),
        )
        .unwrap();
    assert_eq!(listed(&store, Filter::new()), ["ticket"]);
}

#[test]
fn csv_holds_no_formula_and_reads_back_the_same() {
    let (_from, source) = rich_store();
    let (_to, target) = fresh("none");
    let texts = [
        "=1+1",
        "+1",
        "- item\n- other",
        "@me",
        " =x",
        "\t=x",
        "'quoted",
        "'\"json\"",
        "a;=x",
        "a;\"=x",
        "x\n- =1",
        "a\n=x",
        "two\r\nlines ",
        "外键,\"캐시\"",
        "007",
    ];
    for text in texts {
        add(
            &source,
            NewFragment::new(text).key(text).peer(text).tags([text]),
        );
    }
    let file = exported(
        &source,
        Export::new().format(ExportFormat::Csv).all_projects(true),
    );
    for cell in csv::Reader::from_reader(file.as_bytes())
        .records()
        .flat_map(|row| row.unwrap().iter().map(str::to_owned).collect::<Vec<_>>())
    {
        assert!(
            !cell.trim_start().starts_with(['=', '+', '-', '@'])
                && !cell.contains("\n=")
                && !cell.contains(';'),
            "{cell}"
        );
    }
    let count = everything(&source).len() as u64;
    for (store, expected) in [
        (&target, (count, 0)),
        (&target, (0, count)),
        (&source, (0, count)),
    ] {
        let report = store.import(file.as_bytes(), &Import::new()).unwrap();
        assert_eq!(
            (report.errors, (report.created, report.duplicate)),
            (vec![], expected)
        );
    }
    let (_other, named) = fresh("none");
    let report = named
        .import(file.as_bytes(), &Import::new().project("one"))
        .unwrap();
    assert_eq!(
        (report.projects.len(), &*report.warnings[0].code),
        (2, "projects_kept")
    );
    let by_id = |store: &MemoryStore| {
        everything(store)
            .into_iter()
            .map(|fragment| (fragment.id.clone(), fragment))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    assert_eq!(by_id(&target), by_id(&source));
}

#[test]
fn markdown_shows_each_fragment_as_text() {
    let (_scratch, store) = fresh("none");
    let ids = ["Plain words", "```\n<img src=x>\n```"]
        .map(|text| add(&store, NewFragment::new(text).tags(["a`b"])));
    let [first, second] = ids.map(|id| memcore::citation(&store.get(&id).unwrap()));
    let expected = format!(
        "<!-- Written by memcore export, for reading. -->\n\n# `test`\n\n## {first}\n\nPlain words\n\n`` a`b ``\n\n## {second}\n\n````text\n```\n<img src=x>\n```\n````\n\n`` a`b ``\n\n"
    );
    assert_eq!(
        exported(&store, Export::new().format(ExportFormat::Markdown)),
        expected
    );
    assert_eq!(
        code(store.import(expected.as_bytes(), &Import::new())),
        "invalid_input"
    );
}

#[test]
fn another_encoding_is_named_and_never_garbled() {
    for (encoding, name, texts) in [
        (
            encoding_rs::GBK,
            "gbk",
            [
                "订单表不加外键约束，以后要分库分表",
                "使用缓存来减少数据库的压力",
                "模",
            ],
        ),
        (
            encoding_rs::EUC_KR,
            "cp949",
            [
                "캐시는 레디스를 사용한다",
                "배포는 금요일에 하지 않는다",
                "책",
            ],
        ),
        (
            encoding_rs::WINDOWS_1252,
            "windows-1252",
            ["Café réservé à côté", "Déjà vu – très bien", "Ã©"],
        ),
    ] {
        let file = encoding
            .encode(&format!("content\nplain\n{}\n", texts.join("\n")))
            .0
            .into_owned();
        let (report, rows) = import(&file, Import::new());
        assert_eq!(
            (rows.as_array().unwrap().len(), report.failed),
            (1, 3),
            "{name}"
        );
        assert_eq!(report.errors.len(), 3, "{name}");
        assert!(
            report
                .errors
                .iter()
                .all(|note| note.message.contains(&format!("looks like {name}"))),
            "{report:?}"
        );
        assert_eq!(import(&file, Import::new().encoding(name)).0.created, 4);
    }
}

#[test]
fn a_dry_run_reports_what_the_import_then_does_and_stores_nothing() {
    let (scratch, store) = fresh("none");
    add(&store, NewFragment::new("old").key("0"));
    let rows = (0..5000).map(|number| format!("{number},note {number}\n"));
    let file = format!(
        "key,content\n{}1,note 1\n2,another text\n3,\n",
        rows.collect::<String>()
    );
    let before = exported(&store, Export::new());
    let preview = store
        .import(file.as_bytes(), &Import::new().dry_run(true))
        .unwrap();
    assert!(exported(&store, Export::new()) == before && !scratch.holds("note 1"));
    assert_eq!(
        (preview.preview.len(), &*preview.preview[0].content),
        (20, "note 1")
    );
    for report in [
        preview,
        store.import(file.as_bytes(), &Import::new()).unwrap(),
    ] {
        assert_eq!(
            (report.created, report.duplicate, report.failed),
            (4999, 1, 3)
        );
    }
}

#[test]
fn front_matter_is_read_as_yaml_even_beside_an_entry_that_is_not() {
    for front in [
        "tags:\n  - db\n  - ops",
        "tags:\n- db\n- \"ops\"",
        "tags: [db, 'ops']",
        "tags: db, ops",
        "globs: *.ts\ntags: [db, ops]",
        "# mine\nseen date: x\n标题: 笔记\nTags:\n  - db\n\n  - ops\ndraft: false",
    ] {
        let (_scratch, store) = fresh("none");
        let note = format!("---\n{front}\n---\nBackups run nightly.\n");
        store
            .import(
                note.as_bytes(),
                &Import::new().format(memcore::ImportFormat::Markdown),
            )
            .unwrap();
        let stored: Vec<_> = store
            .list(Filter::new())
            .unwrap()
            .map(Result::unwrap)
            .map(|fragment| (fragment.content, fragment.tags.join(" ")))
            .collect();
        assert_eq!(
            stored,
            [("Backups run nightly.".to_owned(), "db ops".to_owned())],
            "{front}"
        );
    }
}

#[test]
fn typed_joined_and_titled_files_give_the_same_rows() {
    let (_, expected) = import(
        "key,content\nk1,\"Use ULIDs, always\"\nk2,No joins\n",
        Import::new(),
    );
    for (file, options) in [
        (
            "key, content\nk1, \"Use ULIDs, always\"\nk2, No joins\n",
            Import::new(),
        ),
        (
            "\u{feff}key,content\nk1,\"Use ULIDs, always\"\n\u{feff}key,content\nk2,No joins\n",
            Import::new(),
        ),
        (
            "Report:,Team notes,By:,Platform\n\nkey,content\nk1,\"Use ULIDs, always\"\nk2,No joins\n",
            Import::new(),
        ),
        (
            "Bugs, exported in June\nkey,Summary\nk1,\"Use ULIDs, always\"\nk2,No joins\n",
            Import::new().map("content", "Summary"),
        ),
        (
            "\u{feff}{\"key\":\"k1\",\"content\":\"Use ULIDs, always\"}\n\u{feff}{\"key\":\"k2\",\"content\":\"No joins\"}\n",
            Import::new(),
        ),
    ] {
        let (report, rows) = import(file, options);
        assert_eq!(
            (rows, failures(&report)),
            (expected.clone(), vec![]),
            "{file}"
        );
    }
}

#[test]
fn a_date_is_read_as_programs_print_it_or_its_trouble_is_named() {
    let created = |date: &str| {
        let (_scratch, store) = fresh("none");
        let report = store
            .import(
                format!("content,created_at\na b,{date}\n").as_bytes(),
                &Import::new(),
            )
            .unwrap();
        everything(&store).pop().map_or_else(
            || report.errors[0].message.clone(),
            |fragment| fragment.created_at.to_string(),
        )
    };
    for date in [
        "Mon Jun 1 15:04:05 2026 +0200",
        "Mon Jun 01 2026 15:04:05 GMT+0200 (CEST)",
        "/Date(1780319045000)/",
    ] {
        assert_eq!(created(date), created("2026-06-01T13:04:05Z"), "{date}");
    }
    assert!(created("26/06/13").contains("date_order"));
    assert!(created("9999-12-31").contains("out of range"));
}

#[test]
fn a_file_is_not_taken_for_another_kind() {
    let (scratch, store) = fresh("none");
    for (name, text, cause) in [
        (
            "bugs.csv",
            "#,Heading,Kind\n1,Use ULIDs,Decision\n",
            "no content column",
        ),
        (
            "fenced.json",
            "```json\n[\n {\n \"content\": \"Use ULIDs\"\n }\n]\n```\n",
            "code fence",
        ),
    ] {
        write(scratch.folder.path(), name, text);
        let error = store
            .import_file(scratch.folder.path().join(name), &Import::new())
            .unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    write(
        scratch.folder.path(),
        "hugo.md",
        "+++\ndate = 2026-03-14\ntags = [\"ops\"]\n+++\nDeploys happen on Tuesdays\n",
    );
    store
        .import_file(scratch.folder.path().join("hugo.md"), &Import::new())
        .unwrap();
    let [note] = &everything(&store)[..] else {
        panic!()
    };
    assert_eq!(
        (
            &*note.content,
            &note.tags[..],
            &*note.created_at.local_date()
        ),
        (
            "Deploys happen on Tuesdays",
            &["ops".to_owned()][..],
            "2026-03-14"
        )
    );
}

#[test]
fn a_listing_leaves_out_what_is_added_while_it_runs() {
    let (_scratch, store) = fresh("none");
    store
        .add_many((0..1200).map(|number| format!("note {number}")))
        .unwrap();
    let mut listed = 0;
    for fragment in store
        .list(memcore::List::new().order(memcore::Order::Oldest))
        .unwrap()
    {
        listed += 1;
        if listed % 100 == 0 {
            add(&store, fragment.unwrap().content + " again");
        }
    }
    assert_eq!(listed, 1200);
}
