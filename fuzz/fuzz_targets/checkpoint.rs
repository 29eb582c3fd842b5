//! A checkpoint on the first line and its workflow on the rest, read as far as the sheet and the form.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use creel::fleet::inbox::{Form, Inbox, Sheet};
use creel::lobster::Folder;
use tempfile::TempDir;

static HOME: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (checkpoint, workflow) = text.split_once('\n').unwrap_or((text, ""));
    let flow = HOME.path().join("flow.lobster");
    fs::write(&flow, workflow).unwrap();
    let file = HOME.path().join("workflow_resume_e53533b5-2f6b-4750-af5a-62a03c71dad6.json");
    fs::write(file, checkpoint.replace("FLOW", flow.to_str().unwrap())).unwrap();

    let mut inbox = Inbox::default();
    inbox.saw_folder(Ok(Folder { path: HOME.path().into(), named: true }.list().unwrap()));
    for item in inbox.items() {
        Sheet::of(item);
        if let Some(form) = Form::of(item) {
            form.check_words(&["eu".into()]).ok();
            form.check(&form.fields.iter().map(|field| field.default.clone()).collect::<Vec<_>>()).ok();
        }
    }
});
