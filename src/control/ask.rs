//! Who asked for a stop or a kill, and why.

use super::Link;
use crate::journal::history::Record;

/// What History keeps of how an action was asked for.
#[derive(Clone, Debug, Default)]
pub struct Ask {
    pub shown: String,
    pub reason: Option<String>,
    /// Who asked, if not the user.
    pub who: Option<&'static str>,
}

impl Ask {
    pub(super) fn record(
        self,
        link: &Link,
        action: &str,
        key: &str,
        name: &str,
        outcome: &str,
        detail: String,
    ) -> Record {
        let record = Record::new(&link.id, action);
        Record {
            who: self.who.map_or(record.who.clone(), str::to_owned),
            session: Some(key.into()),
            subject: name.into(),
            outcome: outcome.into(),
            detail,
            reason: self.reason,
            shown: self.shown,
            ..record
        }
    }
}
