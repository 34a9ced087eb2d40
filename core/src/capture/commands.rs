//! Extracts a project's habitual commands, such as how it is tested or built, from a shell line.

/// Commands and shell keywords that are the same in any project, and so say nothing about this one.
const GENERIC: &str = "ls ll cat head tail less find fd grep rg sed awk cut sort uniq wc tr tee \
    xargs echo printf cd pwd which type file stat tree du df diff cmp test [ [[ true false \
    sleep date env export source . set mkdir rmdir rm cp mv ln touch chmod chown kill pkill ps \
    lsof open git gh curl wget jq tar unzip for while until do done if then else fi case exit \
    memcore claude ssh sshpass scp sudo";

const MAX_WORDS: usize = 6;

/// Each project-specific command in the line, without the arguments that differ from run to run.
pub fn habits(line: &str) -> Vec<String> {
    // What follows a here-document or an open quote is data.
    let line = line
        .split("<<")
        .next()
        .unwrap_or(line)
        .lines()
        .next()
        .unwrap_or_default();
    let words = shlex::split(&line.replace(';', " ; ")).unwrap_or_default();
    let mut habits = Vec::new();
    for pipeline in words.split(|word| ["&&", "||", ";", "&"].contains(&word.as_str())) {
        let command = pipeline
            .iter()
            .skip_while(|word| word.contains('='))
            .map(String::as_str);
        let mut command: Vec<&str> = command
            .take_while(|word| !word.contains(['|', '>', '<']))
            .collect();
        if command.first() == Some(&"timeout") {
            command.drain(..command.len().min(2));
        }
        let Some((program, arguments)) = command.split_first() else {
            continue;
        };
        let is_one_off = arguments
            .iter()
            .any(|word| ["--version", "--help", "-c", "-e", "-"].contains(word));
        if is_one_off
            || GENERIC.split(' ').any(|generic| generic == *program)
            || program.contains(['(', '$', '#'])
        {
            continue;
        }
        // Stop at an option, since what follows may be its value and so a password. Keep a file
        // name only as the first argument, where it is an interpreter's script.
        let is_stable = |(position, word): &(usize, &&str)| {
            let is_last_switch =
                *position + 1 == arguments.len() && pattern!(r"^--[a-z-]+$").is_match(word);
            let is_target = pattern!(r"^(?:[a-z][a-z:_-]*|e2e|\./\.\.\.)$").is_match(word);
            is_target
                || is_last_switch
                || (*position == 0
                    && pattern!(r"^(?:-m|[A-Za-z0-9_./-]+\.[a-z]{2,3})$").is_match(word))
        };
        let stable = arguments
            .iter()
            .enumerate()
            .take_while(is_stable)
            .map(|(_, word)| *word);
        let habit = [*program]
            .into_iter()
            .chain(stable)
            .take(MAX_WORDS)
            .collect::<Vec<_>>()
            .join(" ");
        if !habits.contains(&habit) {
            habits.push(habit);
        }
    }
    habits
}
