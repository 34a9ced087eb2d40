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
fn settings_in_utf16_are_read_and_a_misspelled_one_is_named() {
    let shell = Shell::new();
    shell.add("first");
    let settings = utf16("offline = true\r\nofline = true\r\n");
    std::fs::write(shell.path("home/config.toml"), settings).unwrap();
    assert_eq!(shell.json("config get offline")["value"], true);
    assert!(String::from_utf8_lossy(&shell.run("doctor").stdout).contains("ofline"));
}
