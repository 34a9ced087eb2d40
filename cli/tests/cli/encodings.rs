//! Files as PowerShell and older editors save them.

use crate::{Shell, stderr};

fn utf16(text: &str) -> Vec<u8> {
    let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
    units.flat_map(u16::to_le_bytes).collect()
}

#[test]
fn verdicts_in_utf16_are_read_and_those_in_a_legacy_encoding_are_refused() {
    let shell = Shell::new();
    let legacy = b"{\"finding\":\"Don\x92t retry\",\"verdict\":\"dismissed\"}";
    let refused = shell.pipe(legacy, "review record --from -");
    assert!(!refused.status.success() && stderr(&refused).contains("save it as UTF-8"));

    let verdict = utf16(r#"{"finding":"사용하지 않는 변수","verdict":"dismissed"}"#);
    assert!(
        shell
            .pipe(&verdict, "review record --from -")
            .status
            .success()
    );
    let stored = shell.contents("");
    assert!(stored.len() == 1 && stored[0].contains("사용하지 않는 변수"));
}

#[test]
fn a_table_may_end_with_ctrl_z_and_its_numbers_compare_as_numbers() {
    let shell = Shell::new();
    shell.pipe(b"content,stars\r\nOne,10\r\nTwo,2\r\n\x1a", "import -");
    assert_eq!(shell.contents("").len(), 2);
    assert_eq!(shell.contents("--metadata 'stars>=3'"), ["One"]);
    let coloured = shell.pipe(b"\x1b[1;39m[{}]", "import -");
    assert!(stderr(&coloured).contains("colour codes"));
}

#[test]
fn settings_in_utf16_are_read_and_a_misspelled_one_is_named() {
    let shell = Shell::new();
    shell.add("first");
    let settings = utf16("offline = true\r\nofline = true\r\n");
    std::fs::write(shell.path("home/config.toml"), settings).unwrap();
    assert_eq!(shell.json("config get offline")["value"], true);
    assert!(String::from_utf8_lossy(&shell.run("doctor").stdout).contains("ofline"));
}
