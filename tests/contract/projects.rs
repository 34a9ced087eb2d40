use memcore::{
    ContextRequest, Edit, Filter, GLOBAL, MemoryStore, NewFragment, Search, Target, project_id,
};

use crate::support::*;

#[test]
fn repositories_with_one_folder_name_share_nothing() {
    let scratch = Scratch::in_file("none");
    let [a, b] = ["a/app", "b/app"].map(|name| open_in(&scratch, &repository(&scratch, name)));
    let id = add(&a, NewFragment::new("a uses kafka").key("k"));
    assert_eq!(
        (
            found(&b, "kafka"),
            listed(&b, Filter::new()),
            b.context("kafka").unwrap().text
        ),
        (vec![], vec![], String::new())
    );
    assert_eq!(
        [
            code(b.get(&id)),
            code(b.get(Target::key("k"))),
            code(b.delete(&id)),
            code(b.pin(&id)),
            code(b.history(&id))
        ],
        ["not_found"; 5]
    );
    assert_eq!(
        code(b.add(NewFragment::new("b").supersedes(&id))),
        "not_found"
    );
    assert_eq!(b.wipe().unwrap().deleted, 0);

    assert_eq!(b.get(Target::id(&id).all_projects(true)).unwrap().id, id);
    assert_eq!(
        found(
            &b,
            Search::new("kafka").filter(Filter::new().projects([a.project().unwrap()]))
        ),
        ["a uses kafka"]
    );
}

#[test]
fn a_worktree_s_memories_outlive_it() {
    let scratch = Scratch::in_file("none");
    let main = repository(&scratch, "app");
    let worktree = scratch.folder.path().join("feature");
    git(&main, &["worktree", "add", worktree.to_str().unwrap()]);
    add(&open_in(&scratch, &worktree), "learned in the worktree");
    git(&main, &["worktree", "remove", worktree.to_str().unwrap()]);
    assert_eq!(
        found(&open_in(&scratch, &main.join("src")), "worktree"),
        ["learned in the worktree"]
    );
    assert_eq!(
        project_id(main.join("src").to_str().unwrap()).unwrap(),
        main.to_str().unwrap()
    );
}

#[test]
fn a_repository_that_gains_a_remote_keeps_its_memories_and_its_exclusion() {
    let scratch = Scratch::in_file("none");
    let folder = repository(&scratch, "app");
    let clone = repository(&scratch, "clone");
    let before = open_in(&scratch, &folder);
    add(&before, "from before the remote");
    before.exclude_project(before.project().unwrap()).unwrap();
    git(
        &folder,
        &[
            "remote",
            "add",
            "origin",
            "https://ada:hunter2@github.com/acme/app.git",
        ],
    );
    git(
        &clone,
        &["remote", "add", "origin", "git@github.com:acme/app"],
    );
    for store in [open_in(&scratch, &folder), open_in(&scratch, &clone)] {
        assert_eq!(store.project(), Some("github.com/acme/app"));
        assert_eq!(found(&store, "remote"), ["from before the remote"]);
        assert_eq!(
            store.context(ContextRequest::new()).unwrap().warnings[0].code,
            "project_excluded"
        );
    }
}

#[test]
fn global_joins_search_and_context_unless_left_out() {
    let (_scratch, store) = fresh("none");
    let id = add(&store, NewFragment::new("prefers tabs").project(GLOBAL));
    assert_eq!(found(&store, "tabs"), ["prefers tabs"]);
    assert_eq!(
        store.context("tabs").unwrap().fragments[0].id,
        store.get(&id).unwrap().id
    );
    assert_eq!(
        found(
            &store,
            Search::new("tabs").filter(Filter::new().include_global(false))
        ),
        NONE
    );
    assert_eq!(
        (
            listed(&store, Filter::new()).len(),
            store.find_to_forget("tabs", None).unwrap().hits.len()
        ),
        (0, 0)
    );
}

#[test]
fn require_project_refuses_to_guess() {
    let scratch = Scratch::new("none");
    let store = MemoryStore::builder()
        .path(scratch.path())
        .model("none")
        .require_project(true)
        .open()
        .unwrap();
    assert_eq!(
        [
            code(store.add("text")),
            code(store.search("text")),
            code(store.wipe())
        ],
        ["invalid_input"; 3]
    );
    let scoped = store.scoped("repo").unwrap();
    add(&scoped, "text");
    scoped.close();
    assert_eq!(
        everything(&store).len(),
        1,
        "closing a scoped handle leaves the store open"
    );
    store.close();
    assert_eq!(code(scoped.add("more")), "invalid_input");
}

#[test]
fn a_merge_loses_no_text_and_no_id() {
    let (scratch, store) = fresh("none");
    let old = store.scoped("old").unwrap();
    let same = [
        add(&store, NewFragment::new("same").tags(["ours"])),
        add(&old, NewFragment::new("same").tags(["theirs"])),
    ];
    let keyed = add(&store, NewFragment::new("earlier").key("k"));
    add(&old, NewFragment::new("stale").topic("t"));
    scratch.clock.advance_days(1.0);
    add(&old, NewFragment::new("later").key("k"));
    add(&store, NewFragment::new("current").topic("t"));
    old.add_many((0..1500).map(|number| format!("filler {number}")))
        .unwrap();
    store
        .add_many((0..100).map(|number| format!("padding {number}")))
        .unwrap();

    assert_eq!(code(store.alias_project("old", "test")), "conflict");
    assert_eq!(store.merge_projects("old", "test").unwrap(), 1503);
    assert_eq!(store.get(&same[1]).unwrap().tags, ["ours", "theirs"]);
    assert_eq!(
        store
            .history(&keyed)
            .unwrap()
            .iter()
            .map(|old| old.content.as_str())
            .collect::<Vec<_>>(),
        ["later", "earlier"]
    );
    assert_eq!(
        listed(&old, Filter::new().topic("t")),
        ["current"],
        "the old name leads to the merged project"
    );
    assert_eq!(found(&store, Search::new("filler").limit(5000)).len(), 1500);
    let projects = store.projects().unwrap();
    assert_eq!(
        (
            projects.len(),
            projects[0].fragments,
            projects[0].aliases.join(" ").as_str()
        ),
        (1, 1604, "old")
    );
}

#[test]
fn an_edit_moves_a_fragment_and_an_exclusion_covers_what_lies_below() {
    let (_scratch, store) = fresh("none");
    store
        .update(
            &add(&store, "moving"),
            Edit::new().project("github.com/client/app"),
        )
        .unwrap();
    let client = store.scoped("github.com/client/app").unwrap();
    assert_eq!(
        (
            found(&store, "moving").len(),
            found(&client, "moving").len()
        ),
        (0, 1)
    );

    store.exclude_project("github.com/client").unwrap();
    let everywhere = ContextRequest::new().filter(Filter::new().all_projects(true));
    assert_eq!(
        [
            client.context("moving").unwrap().text,
            store.context(everywhere).unwrap().text
        ],
        ["", ""]
    );
    assert_eq!(
        code(store.include_project("github.com/client/app")),
        "conflict"
    );
    store.include_project("github.com/client").unwrap();
    assert_eq!(client.context("moving").unwrap().fragments.len(), 1);
}

#[test]
fn another_repository_at_an_old_path_inherits_nothing_and_a_local_clone_shares_all() {
    let scratch = Scratch::in_file("none");
    let folder = repository(&scratch, "work");
    add(&open_in(&scratch, &folder), "a note of the first client");
    std::fs::remove_dir_all(&folder).unwrap();
    // File times tick more coarsely than the clock.
    std::thread::sleep(std::time::Duration::from_millis(50));
    git(
        &repository(&scratch, "work"),
        &["remote", "add", "origin", "https://github.com/second/app"],
    );
    assert_eq!(listed(&open_in(&scratch, &folder), Filter::new()), NONE);

    git(scratch.folder.path(), &["clone", "work", "copy"]);
    assert_eq!(
        open_in(&scratch, &scratch.folder.path().join("copy")).project(),
        Some("github.com/second/app")
    );
}

#[test]
fn a_merge_of_many_pages_moves_everything() {
    let (_scratch, store) = fresh("none");
    store
        .add_many((0..5000).map(|number| format!("note {number}")))
        .unwrap();
    assert_eq!(store.merge_projects("test", "other").unwrap(), 5000);
    assert_eq!(
        store
            .count(&memcore::Filter::new().project("other"))
            .unwrap(),
        5000
    );
    assert_eq!(found(&store, "4999"), ["note 4999"]);
}
