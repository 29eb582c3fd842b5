//! `.env` files as OpenClaw reads them. Rust's dotenv crates expand `$NAME` in a value, and it does not, which
//! would turn a password such as `pa$word` into `pa`.

use std::collections::HashMap;

/// Lines that assign nothing are skipped, and a later assignment replaces an earlier one.
pub(super) fn parse(text: &str) -> HashMap<String, String> {
    let mut variables = HashMap::new();
    let mut rest = text;
    while !rest.is_empty() {
        let line = first_line(rest);
        if let Some((name, _)) = line.split_once('=') {
            let after_name = rest[name.len() + 1..].trim_start_matches([' ', '\t']);
            let name = name.trim().trim_start_matches("export ").trim_start();
            if name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
                let (value, after_value) = value(after_name);
                variables.insert(name.to_owned(), value.to_owned());
                rest = after_value;
            }
        }
        rest = rest[first_line(rest).len()..].trim_start();
    }
    variables
}

/// The value at the start of `text`, and what follows it. One in quotes may span lines.
fn value(text: &str) -> (&str, &str) {
    let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    quoted.unwrap_or_else(|| (first_line(text).split('#').next().unwrap_or_default().trim(), text))
}

fn first_line(text: &str) -> &str {
    text.split(['\r', '\n']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_values_as_node_dotenv_does() {
        let text = "# A=commented\r\nexport A=pa$word # note\r\nB = 'x # y' \r\nnonsense\r\nKEY=\"one\nC=inside\"\nD=two words\nE=\nF=1\nF=2";
        let expected =
            [("A", "pa$word"), ("B", "x # y"), ("KEY", "one\nC=inside"), ("D", "two words"), ("E", ""), ("F", "2")];
        assert_eq!(parse(text), expected.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
    }
}
