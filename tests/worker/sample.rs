//! Makes the store that is kept for each format: `memcore-test-worker sample STORE external:16 EXPORT < /dev/null`.

use memcore::{
    Edit, Example, Export, Ingest, MemoryStore, Message, Mirror, NewFragment, Result, Review,
    ReviewFinding, Status, Sweep, Target, Verdict,
};

use crate::vectors::vector_of;

pub fn fill(store: &MemoryStore, export: &str) -> Result<()> {
    let note = |text: &str| NewFragment::new(text).vector(vector_of(text));
    store.set_config("half_life.runbook", 90, false)?;
    store.set_config("recall.limit", 7, true)?;
    store.alias_project("nickname", "test")?;
    // Enough for a sealed block of the index, and a tail after it.
    store.add_many((0..70).map(|number| note(&format!("filler item{number}"))))?;
    let full = note("first wording")
        .key("full")
        .kind("runbook")
        .tags(["规范"])
        .files(["src/a.rs:1-2"])
        .peer("lead")
        .session("s");
    let id = store
        .add(
            full.metadata("pr", 812)
                .pinned(true)
                .created_at("2015-03-01T10:20:30Z")
                .expires_at("2999-01-01T00:00:00Z"),
        )?
        .id;
    store.update(
        &id.unwrap_or_default(),
        Edit::new()
            .content("订单表不加外键约束")
            .vector(vector_of("订单表不加外键约束")),
    )?;
    for text in ["캐시는 멤캐시드를 사용한다", "캐시는 레디스를 사용한다"] {
        store.add(note(text).topic("cache"))?;
    }
    store.add_many([
        note("unconfirmed").status(Status::Candidate),
        note("expired").expires_at("2020-01-01"),
        note("elsewhere").project("global"),
    ])?;
    store.delete(&store.add("deleted")?.id.unwrap_or_default())?;
    store.sweep(Sweep::new())?;
    store.ingest(
        Ingest::new([
            Message::user("Remember this: deploys happen on Tuesdays").id("1"),
            Message::assistant("Noted."),
        ])
        .session("monday"),
    )?;
    store.record_review(
        Review::new("The retry loop has no upper bound", Verdict::Dismissed)
            .path("src/**")
            .rule("R1")
            .code("loop { f(a, b) }"),
    )?;
    store.check_findings_with(
        &[ReviewFinding::new("It may retry without bound", "src/a.rs")],
        |_, _| Some(true),
    )?;
    let hunk = "--- a/pay.py\n+++ b/pay.py\n@@ -1 +1 @@\n+gateway.refund(order)\n";
    store.add_example(
        Target::key("full"),
        Example::new(hunk).comment("Never swallow this"),
    )?;
    store.feedback(Target::key("full"), true, Some("pr-7"))?;
    store.add(format!(
        "{}The warehouse closes at six.",
        "This sentence is padding. ".repeat(100)
    ))?;
    store.alias_peer("chat:1", "lead")?;
    store.add_many(
        ["I use tabs in every file", "I use spaces in every file"]
            .map(|text| note(text).peer("lead").created_at("2026-06-02T12:00:00Z")),
    )?;
    store.reflect(Some("lead"), true)?;
    store.retro(memcore::Retro::new(memcore::Level::Weekly).date("2026-06-02"))?;
    let root = std::env::temp_dir().join(format!("memcore-sample-{}", std::process::id()));
    std::fs::create_dir(&root)
        .and_then(|()| std::fs::write(root.join("a.py"), "def f(a):\n    return (a, 'b c')\n"))
        .expect("a scratch file");
    store
        .with_root(&root)?
        .add(note("anchored").files(["a.py:1-2"]))?;
    std::fs::write(root.join("guide.md"), "# Guide\n\nBackups run nightly.\n")
        .expect("a scratch file");
    store.with_root(&root)?.mirror(&root, &Mirror::new())?;
    std::fs::remove_dir_all(root).expect("it is ours");
    store
        .export(export, &Export::new().all_projects(true))
        .map(drop)
}
