//! Fragments that notice what has become of their code.

use memcore::{ContextRequest, Freshness, MemoryStore, NewFragment};

use crate::support::*;

const CHECK: &str = "def check(token, now):\n    if token.expires < now:\n        raise Expired('token', token.id)\n    return token.user\n";

fn labels(store: &MemoryStore) -> (Option<Freshness>, Option<String>) {
    let hit = store.search("expiry").unwrap().hits.remove(0).fragment;
    let reported = store.stale().unwrap().remove(0);
    assert_eq!(hit.files, reported.files);
    (hit.freshness, hit.files[0].moved_to.clone())
}

#[test]
fn code_is_fresh_moved_changed_or_gone() {
    let scratch = Scratch::new("none");
    let folder = repository(&scratch, "app");
    let original = format!("import time\n\n{CHECK}");
    write(&folder, "src/auth.py", &original);
    let store = open_in(&scratch, &folder.join("src"));
    let id = add(
        &store,
        NewFragment::new("Expiry is checked before anything else").files(["src/auth.py:3-6"]),
    );
    let reformatted = original
        .replace("'token', token.id", "\n\t\"token\",\n\ttoken.id,\n")
        .replace("    ", "\t")
        .replace('\n', "\r\n");
    for (own, other, expected, place) in [
        (
            Some(format!("{original}\nprint(1)\n")),
            "",
            Freshness::Fresh,
            None,
        ),
        (Some(reformatted), "", Freshness::Fresh, None),
        (
            Some(format!("import os\n{original}")),
            "",
            Freshness::Moved,
            Some("src/auth.py:4-7"),
        ),
        (
            Some("import time\n".into()),
            CHECK,
            Freshness::Moved,
            Some("src/tokens.py:1-4"),
        ),
        (None, &original, Freshness::Moved, Some("src/tokens.py:3-6")),
        (None, "", Freshness::Gone, None),
        (
            Some(original.replace('<', "<=")),
            "",
            Freshness::Changed,
            None,
        ),
    ] {
        match &own {
            Some(text) => write(&folder, "src/auth.py", text),
            None => drop(std::fs::remove_file(folder.join("src/auth.py"))),
        }
        write(&folder, "src/tokens.py", other);
        assert_eq!(
            labels(&store),
            (Some(expected), place.map(Into::into)),
            "{own:?}"
        );
    }
    assert!(
        store
            .context(ContextRequest::new())
            .unwrap()
            .text
            .contains("stale: its code has changed")
    );
    store.confirm(&id).unwrap();
    assert_eq!(labels(&store), (Some(Freshness::Fresh), None));
}

#[test]
fn layout_is_no_change_and_meaning_is() {
    let (scratch, store) = fresh("none");
    let folder = repository(&scratch, "app");
    let store = store.with_root(&folder).unwrap();
    write(&folder, "copy.py", "raise NotImplementedError('to do')\n");
    for (name, before, after, is_stale) in [
        (
            "a.py",
            "if (x):\n  return (x + 1)\n",
            "if x:\n    return x + 1\n",
            false,
        ),
        (
            "a.py",
            "with a as b, c as d:\n  f('it\\'s')\n",
            "with (\n    a as b,\n    c as d,  \n):\n    f(\"it's\")\n",
            false,
        ),
        (
            "a.py",
            "for (a, b) in c: assert a, 'no'\n",
            "for a, b in c:\n    assert a, (\n        \"no\"\n    )\n",
            false,
        ),
        (
            "a.js",
            "if (a) { f(x => x) }\n",
            "if (a) {\n  f((x) => x);\n}\n",
            false,
        ),
        (
            "a.rs",
            "fn f<'a, 'b>(a: &'a str) {}\n",
            "fn f<'a, 'b>(\n    a: &'a str,\n) {\n}\n",
            false,
        ),
        (
            "a.py",
            "if u.admin:\n    log(u)\n    grant(u)\n",
            "if u.admin:\n    log(u)\ngrant(u)\n",
            true,
        ),
        ("a.py", "' '.join(a)\n", "''.join(a)\n", true),
        ("a.js", "f('a;b')\n", "f('ab')\n", true),
        ("a.js", "x = (a + b) * c\n", "x = a + b * c\n", true),
        (
            "a.py",
            "raise NotImplementedError('to do')\n",
            "return 1\n",
            true,
        ),
    ] {
        write(&folder, name, before);
        let id = add(
            &store,
            NewFragment::new("expiry").files([format!("{name}:1-{}", before.lines().count())]),
        );
        write(&folder, name, after);
        assert_eq!(
            labels(&store).0,
            Some(if is_stale {
                Freshness::Changed
            } else {
                Freshness::Fresh
            }),
            "{after}"
        );
        store.delete(&id).unwrap();
    }
}

#[test]
fn a_stale_fragment_ranks_lower_and_stays() {
    let (scratch, store) = fresh("none");
    let folder = repository(&scratch, "app");
    let rooted = store.with_root(&folder).unwrap();
    let names = ["a.py", "b.py"];
    for name in names {
        write(&folder, name, name);
        add(
            &rooted,
            NewFragment::new(format!("expiry {}", &name[..1].repeat(3))).files([name]),
        );
    }
    for (changed, expected) in [
        (0, ["expiry bbb", "expiry aaa"]),
        (1, ["expiry aaa", "expiry bbb"]),
    ] {
        names.iter().for_each(|name| write(&folder, name, name));
        write(&folder, names[changed], "other");
        assert_eq!(found(&rooted, "expiry"), expected);
        assert_eq!(
            rooted.context(ContextRequest::new()).unwrap().fragments[0].content,
            expected[0]
        );
    }
}

#[test]
fn another_repositorys_fragments_are_not_judged_by_this_checkout() {
    let scratch = Scratch::new("none");
    let [own, other] = ["bot", "shop"].map(|name| repository(&scratch, name));
    write(&other, "a.py", CHECK);
    let shop = open_in(&scratch, &other);
    add(&shop, NewFragment::new("expiry").files(["a.py"]));
    let from_bot = open_in(&scratch, &own)
        .scoped(shop.project().unwrap())
        .unwrap();
    assert_eq!(
        from_bot.search("expiry").unwrap().hits[0]
            .fragment
            .freshness,
        None
    );
    assert_eq!(code(from_bot.stale()), "invalid_input");
    assert_eq!(
        labels(&from_bot.with_root(&other).unwrap()).0,
        Some(Freshness::Fresh)
    );
}

#[cfg(unix)]
#[test]
fn paths_cannot_leave_the_repository() {
    let scratch = Scratch::new("none");
    let folder = repository(&scratch, "app");
    let outside = scratch.folder.path().join("outside.py");
    std::fs::write(&outside, CHECK).unwrap();
    std::os::unix::fs::symlink(&outside, folder.join("link.py")).unwrap();
    let store = open_in(&scratch, &folder);
    for path in [
        "../outside.py",
        "src/../../outside.py",
        "link.py",
        outside.to_str().unwrap(),
    ] {
        assert_eq!(
            code(store.add(NewFragment::new("expiry").files([path]))),
            "invalid_input",
            "{path}"
        );
    }
    write(&folder, "a.py", CHECK);
    add(
        &store,
        NewFragment::new("expiry").files([folder.join("src/../a.py").to_str().unwrap()]),
    );
    assert_eq!(everything(&store)[0].files[0].path, "a.py");
    std::fs::rename(folder.join("link.py"), folder.join("a.py")).unwrap();
    assert_eq!(labels(&store).0, Some(Freshness::Gone));
}
