use std::os::unix::fs::PermissionsExt;

use super::history::Record;
use super::resumes::Fate;
use super::*;
use crate::fleet::inbox::{Standing, Trace};

fn record(subject: impl ToString) -> Record {
    Record { subject: subject.to_string(), ..Record::new("prod", "kill") }
}

#[tokio::test]
async fn the_file_and_its_log_are_private_and_outlive_the_handle() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("state/journal.db");
    let journal = Journal::open(&path);
    journal.set_mark("prod", "pin", Some("PLAN.md".into()));
    journal.flush().await;
    for name in ["journal.db", "journal.db-wal", "journal.db-shm"] {
        assert_eq!(path.with_file_name(name).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
    let again = Journal::open(&path);
    assert_eq!(again.mark("prod", "pin").await.unwrap().as_deref(), Some("PLAN.md"));
    assert_eq!(again.mark("staging", "pin").await.unwrap(), None);
    again.set_mark("prod", "pin", None);
    assert_eq!(again.mark("prod", "pin").await.unwrap(), None);
}

#[tokio::test]
async fn writers_that_start_together_lose_nothing() {
    let home = tempfile::tempdir().unwrap();
    let journals: Vec<_> = (0..6).map(|_| Journal::open(home.path().join("journal.db"))).collect();
    for n in 0..600 {
        journals[n % 6].record(record(n));
    }
    for journal in &journals {
        journal.flush().await;
        assert_eq!(journal.trouble(), None);
    }
    assert_eq!(journals[0].history(None, 1000).await.unwrap().len(), 600);
}

#[tokio::test]
async fn a_damaged_or_newer_file_is_named_and_left_alone() {
    let home = tempfile::tempdir().unwrap();
    let (damaged, newer) = (home.path().join("damaged.db"), home.path().join("newer.db"));
    std::fs::write(&damaged, "not a database ".repeat(100)).unwrap();
    Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    for (path, cause) in [(damaged, "damaged; move it aside"), (newer, "a newer creel")] {
        let before = std::fs::read(&path).unwrap();
        let journal = Journal::open(&path);
        journal.record(record("lost"));
        assert!(journal.history(None, 1).await.unwrap_err().to_string().contains(cause));
        assert!(journal.trouble().unwrap().contains(cause));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[tokio::test]
async fn a_full_disk_is_trouble_until_there_is_room() {
    let journal = Journal::in_memory();
    journal.record(record("kept"));
    journal.run(|db| db.pragma_update(None, "max_page_count", 1)).await.unwrap();
    journal.record(Record { shown: "x".repeat(100_000), ..record("too big") });
    assert!(journal.trouble().unwrap().contains("the disk is full"));
    journal.run(|db| db.pragma_update(None, "max_page_count", 100_000)).await.unwrap();
    journal.record(record("later"));
    assert_eq!(journal.trouble(), None);
    let subjects: Vec<_> = journal.history(None, 9).await.unwrap().into_iter().map(|record| record.subject).collect();
    assert_eq!(subjects, ["later", "kept"]);
}

#[tokio::test]
async fn history_is_paged_and_says_what_it_cut() {
    let journal = Journal::in_memory();
    journal.record(Record { shown: "é".repeat(200_000), ..record(0) });
    (1..5).for_each(|n| journal.record(record(n)));
    let first = journal.history(None, 3).await.unwrap();
    let rest = journal.history(Some(first[2].id), 3).await.unwrap();
    let subjects: String = first.iter().chain(&rest).map(|record| record.subject.as_str()).collect();
    assert_eq!(subjects, "43210");
    assert!(rest[1].shown.ends_with("[137856 more bytes were shown, and are not kept]"));
}

#[tokio::test]
async fn a_flood_of_notes_pushes_out_old_notes_and_nothing_else() {
    let journal = Journal::in_memory();
    journal.record(record("kept"));
    for at in 0..70 {
        journal.post(move |db| db.execute("INSERT INTO notes VALUES ('', '', '', ?, 'log', zeroblob(1000000))", [at]));
    }
    let span = |db: &Connection| db.query_one("SELECT min(at), max(at) FROM notes", [], |row| row.try_into());
    let (oldest, newest): (i64, i64) = journal.run(span).await.unwrap();
    assert!(oldest > 50 && newest == 69, "{oldest}..{newest}");
    assert_eq!(journal.history(None, 9).await.unwrap().len(), 1);
}

#[tokio::test]
async fn one_process_gets_to_resume_and_its_death_is_told_from_its_waiting() {
    let home = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| Journal::open(home.path().join("journal.db")));
    let fate_in_the_way = async |despite| second.claim("gate", record(2), despite).await.unwrap().unwrap_err().fate;

    let ticket = first.claim("gate", record(1), false).await.unwrap().unwrap();
    assert_eq!(fate_in_the_way(true).await, None);
    first.conclude(ticket, Fate::Unused, "still pending", "").await.unwrap();

    let ticket = first.claim("gate", record(1), false).await.unwrap().unwrap();
    let running = second.last_resume("gate").await.unwrap().unwrap();
    drop(ticket);
    second.outwait(&running).await;
    assert_eq!(fate_in_the_way(false).await, Some(Fate::Unknown));
    assert!(second.unanswered().await.unwrap().contains_key("gate"));

    let ticket = first.claim("gate", record(1), true).await.unwrap().unwrap();
    first.conclude(ticket, Fate::Used, "approved", "").await.unwrap();
    assert_eq!(fate_in_the_way(true).await, Some(Fate::Used));
    let outcomes: Vec<_> = second.history(None, 9).await.unwrap().into_iter().map(|record| record.outcome).collect();
    assert_eq!(outcomes, ["approved", "", "still pending"]);
}

#[tokio::test]
async fn a_call_is_kept_until_its_result() {
    let journal = Journal::in_memory();
    journal.set_mark("prod", "pin", Some("PLAN.md".into()));
    journal.save_calls("prod", ["a", "b"].map(|name| (name.into(), Some(Default::default()))).into());
    journal.save_calls("prod", vec![("a".into(), None)]);
    let names: Vec<_> = journal.open_calls("prod").await.unwrap().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["b"]);
}

#[tokio::test]
async fn a_slower_process_cannot_reopen_a_used_gate() {
    let journal = Journal::in_memory();
    journal.save_gates("prod", vec![("gate".into(), Trace { standing: Standing::Used, ..Trace::default() })]);
    journal.save_gates("prod", vec![("gate".into(), Trace { raised_at: Some(7), ..Trace::default() })]);
    let merged = Trace { standing: Standing::Used, raised_at: Some(7), ..Trace::default() };
    assert_eq!(journal.gates("prod").await.unwrap(), [("gate".into(), merged)]);
}
