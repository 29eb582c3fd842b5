//! A pasted token, and a tool result that holds one.
#![no_main]

use creel::lobster::{Envelope, Token, mask_tokens};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(token) = Token::from_paste(text) {
        assert_eq!(Token::from_paste(&token.expose()), Ok(token));
        assert!(!mask_tokens(text).contains(&token.expose()));
    }
    Envelope::from_text(text);
});
