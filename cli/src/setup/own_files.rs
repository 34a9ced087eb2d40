//! The files that are wholly memcore's: Cline's hook scripts and OpenCode's plugin.

use serde_json::{Value, json};

use super::{Inspection, Launch};
use crate::hook::HookClient;

const MARK: &str = "Written by memcore init. Run it again to update this file.";
const OPENCODE_PLUGIN: &str = include_str!("opencode-plugin.js");
const LAUNCH_PREFIX: &str = "const LAUNCH = ";

#[derive(Clone, Copy, PartialEq)]
pub enum OwnFile {
    ClineHook,
    OpencodePlugin,
}

impl OwnFile {
    /// The words of the hook's command in a file that memcore wrote.
    fn hook_words(self, text: &str) -> Vec<String> {
        self.words("hook", text)
    }

    fn words(self, command: &str, text: &str) -> Vec<String> {
        let words = match self {
            Self::ClineHook => text
                .lines()
                .last()
                .and_then(|line| shlex::split(line.trim_start_matches("$input | & "))),
            Self::OpencodePlugin => text.lines().find_map(|line| {
                let launch: Value =
                    serde_json::from_str(line.strip_prefix(LAUNCH_PREFIX)?.trim_end_matches(';'))
                        .ok()?;
                serde_json::from_value(launch[command].clone()).ok()
            }),
        };
        words.unwrap_or_default()
    }

    /// The file's text with memcore in it. `earlier` is its text now.
    pub fn text(self, earlier: &str, launch: &Launch) -> Result<String, String> {
        if !earlier.is_empty() && !earlier.contains(MARK) {
            let advice = match self {
                Self::ClineHook => {
                    "have that script pass its input to `memcore hook --client cline`, or move it away"
                }
                Self::OpencodePlugin => "move it away",
            };
            return Err(format!("it is not memcore's; {advice}"));
        }
        let (earlier_server, earlier) = (self.words("server", earlier), self.hook_words(earlier));
        Ok(match self {
            Self::ClineHook if cfg!(windows) => format!(
                "# {MARK}\n$input | {}\n",
                launch.hook_command(HookClient::Cline, &earlier)
            ),
            Self::ClineHook => format!(
                "#!/bin/sh\n# {MARK}\n{}\n",
                launch.hook_command(HookClient::Cline, &earlier)
            ),
            Self::OpencodePlugin => {
                let server = launch.server(&[]);
                let launch = json!({
                    "hook": launch.hook_words(HookClient::Opencode, &earlier),
                    "server": ([vec![server.command.clone()], server.args(&earlier_server)].concat()),
                    "environment": serde_json::Map::from_iter(server.env.into_iter().map(|(name, value)| (name, value.into()))),
                });
                OPENCODE_PLUGIN.replacen(
                    &format!("{LAUNCH_PREFIX}{{}}"),
                    &format!("{LAUNCH_PREFIX}{launch}"),
                    1,
                )
            }
        })
    }

    /// Nothing, unless the file is someone else's.
    pub fn without_memcore(text: &str) -> String {
        if text.contains(MARK) {
            String::new()
        } else {
            text.to_owned()
        }
    }

    pub fn inspect(self, text: &str, launch: &Launch) -> Inspection {
        let programs = Vec::from_iter(launch.program_of_hook(&self.hook_words(text)));
        Inspection {
            is_complete: !programs.is_empty(),
            programs,
            obstacle: None,
        }
    }
}
