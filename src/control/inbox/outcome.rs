//! How a decision ended, going no further than the evidence.

use crate::fleet::inbox::{Answer, Outcome, Report};
use crate::journal::resumes::Fate;
use crate::lobster::Envelope;
use crate::protocol::approval::Decision;

#[derive(Clone)]
pub enum Verdict {
    Decide(Decision),
    Answer(Answer),
}

/// What came back from a resume.
#[derive(Debug)]
pub(super) enum Reply {
    Answered(Envelope),
    /// It did not get as far as Lobster.
    TurnedAway(String),
    /// The gateway words every failure of a tool alike, before or after its effects.
    ToolFailed(String),
    /// No answer: it may be running yet.
    Silence(String),
}

/// What the state folder says of the checkpoint afterwards.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Checkpoint {
    Pending,
    Used,
    Unseen,
}

impl Verdict {
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Decide(Decision::Deny))
    }

    /// The word for it in the history.
    pub fn action(&self) -> &'static str {
        match self {
            Self::Decide(Decision::Deny) => "deny",
            Self::Decide(Decision::AllowAlways) => "approve always",
            Self::Decide(_) => "approve",
            Self::Answer(_) => "answer",
        }
    }

    pub(super) fn success(&self) -> Outcome {
        match self {
            Self::Decide(Decision::Deny) => Outcome::Denied,
            Self::Decide(_) => Outcome::Approved,
            Self::Answer(_) => Outcome::Answered,
        }
    }
}

pub(super) fn judge(verdict: &Verdict, reply: &Reply, checkpoint: Checkpoint) -> (Report, Fate) {
    let denial = verdict.is_denial();
    // A denial runs nothing, so there is no harm in sending anything after it.
    let unknown = |detail: String| (Outcome::Unknown, if denial { Fate::Unused } else { Fate::Unknown }, detail);
    let (outcome, fate, detail) = match (reply, checkpoint) {
        (Reply::Answered(Envelope::Cancelled), _) if denial => {
            (Outcome::Denied, Fate::Used, "Lobster cancelled the run.".into())
        }
        (Reply::Answered(Envelope::Cancelled), _) => {
            (Outcome::Failed, Fate::Used, "Lobster cancelled the run instead of going on.".into())
        }
        (Reply::Answered(Envelope::Finished(_)), _) => {
            (verdict.success(), Fate::Used, "The run went on to its end.".into())
        }
        (Reply::Answered(Envelope::Halted(_)), _) => {
            (verdict.success(), Fate::Used, "The run went on, and stopped at another gate.".into())
        }
        (Reply::TurnedAway(why), _) => (Outcome::Failed, Fate::Unused, format!("It did not reach Lobster: {why}.")),
        (Reply::ToolFailed(why), Checkpoint::Pending) => {
            (Outcome::StillPending, Fate::Unused, format!("The gateway said \"{why}\", and the checkpoint is unused."))
        }
        (Reply::ToolFailed(_), Checkpoint::Used) if denial => {
            (Outcome::SettledElsewhere, Fate::Unused, "Its checkpoint was used before the denial arrived.".into())
        }
        (Reply::ToolFailed(why), Checkpoint::Used) => unknown(format!(
            "The gateway said \"{why}\", and the checkpoint is used up. Either a step failed part way, or someone \
             else resumed it at the same moment. Check its effects; the cause is in `openclaw logs`."
        )),
        (Reply::ToolFailed(why), Checkpoint::Unseen) => unknown(format!(
            "The gateway said only \"{why}\". It says that of a gate that was used already, and of a step that \
             failed part way; the cause is in `openclaw logs`."
        )),
        (Reply::Silence(why), Checkpoint::Used) if !denial => {
            unknown(format!("The checkpoint is used up, but {why}. The steps may have run, or be running yet."))
        }
        (Reply::Silence(why), _) => unknown(format!("It was sent, but {why}. creel will not send it again by itself.")),
    };
    (Report::new(outcome, detail), fate)
}

#[cfg(test)]
mod tests {
    use Checkpoint::{Pending, Unseen, Used};
    use Outcome::*;

    use super::*;

    #[test]
    fn only_an_answer_is_success_and_only_an_unused_checkpoint_is_still_pending() {
        let (approve, deny) = (Verdict::Decide(Decision::AllowOnce), Verdict::Decide(Decision::Deny));
        for (verdict, reply, outcomes) in [
            (&approve, Reply::Answered(Envelope::Finished(String::new())), [Approved; 3]),
            (&approve, Reply::Answered(Envelope::Cancelled), [Failed; 3]),
            (&approve, Reply::TurnedAway(String::new()), [Failed; 3]),
            (&approve, Reply::ToolFailed(String::new()), [StillPending, Unknown, Unknown]),
            (&approve, Reply::Silence(String::new()), [Unknown; 3]),
            (&deny, Reply::Answered(Envelope::Cancelled), [Denied; 3]),
            (&deny, Reply::ToolFailed(String::new()), [StillPending, SettledElsewhere, Unknown]),
            (&deny, Reply::Silence(String::new()), [Unknown; 3]),
        ] {
            for (checkpoint, expected) in [Pending, Used, Unseen].into_iter().zip(outcomes) {
                let (report, fate) = judge(verdict, &reply, checkpoint);
                assert_eq!(report.outcome, expected, "{reply:?} {checkpoint:?}");
                assert_eq!(fate == Fate::Unknown, expected == Unknown && !verdict.is_denial());
            }
        }
    }
}
