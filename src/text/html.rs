//! The little that matters in HTML embedded in Markdown.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::progress::Progress;

#[derive(Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Break,
    /// A `<progress>`. Like [`Piece::Hide`], it opens an element whose content is not for reading.
    Progress(Progress),
    Hide,
    /// Closes a [`Piece::Progress`] or a [`Piece::Hide`].
    EndHide,
}

pub fn pieces(html: &str) -> impl Iterator<Item = Piece> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten().filter_map(|token| match token {
        Token::String(text) => Some(Piece::Text(String::from_utf8_lossy(&text).into_owned())),
        Token::StartTag(tag) => match tag.name.as_slice() {
            b"progress" => {
                let attribute = |name: &str| tag.attributes.get(name.as_bytes()).map(|it| String::from_utf8_lossy(it));
                let [label, value, max] = ["aria-label", "value", "max"].map(attribute);
                Some(Piece::Progress(Progress::from_attributes(label.as_deref(), value.as_deref(), max.as_deref())))
            }
            b"br" | b"p" | b"div" | b"li" | b"tr" => Some(Piece::Break),
            name => is_hidden(name).then_some(Piece::Hide),
        },
        Token::EndTag(tag) => (tag.name.as_slice() == b"progress" || is_hidden(&tag.name)).then_some(Piece::EndHide),
        _ => None,
    })
}

fn is_hidden(tag: &[u8]) -> bool {
    matches!(tag, b"script" | b"style" | b"template" | b"iframe" | b"title")
}
