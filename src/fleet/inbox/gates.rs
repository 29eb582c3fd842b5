//! Lobster gates from events, transcripts and the state folder, merged into one entry each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{GateView, Item, Origin, Standing, Trace};
use crate::lobster::{Gate, Listing, Pending, Presence, Token};

/// Ends a chain of gates that leads back to itself.
const RUN_LIMIT: usize = 1_000;

#[derive(Debug, Default)]
pub struct Gates {
    /// By id. A gate known only by Lobster's short id is under that.
    traces: HashMap<String, Trace>,
    id_of_approval: HashMap<String, String>,
    unsaved: HashSet<String>,
    pub unanswered: HashMap<String, String>,
    folder: Option<Result<Folder, String>>,
}

#[derive(Debug)]
struct Folder {
    listing: Listing,
    /// By gate id, with the gates that a checkpoint names as its predecessors.
    presence: HashMap<String, Presence>,
    /// It has held a gate that this gateway told of. A loopback address or a variable proves nothing.
    proven: bool,
}

impl Folder {
    fn is_trusted(&self) -> bool {
        self.proven || self.listing.folder.named
    }
}

impl Gates {
    pub fn resolve<'a>(&'a self, id: &'a str) -> &'a str {
        self.id_of_approval.get(id).map_or(id, String::as_str)
    }

    pub fn listing(&self) -> Option<&Listing> {
        self.folder().map(|folder| &folder.listing)
    }

    pub fn is_used(&self, id: &str) -> bool {
        let id = self.resolve(id);
        match self.presence(id) {
            Some(Presence::Pending(_)) => false,
            Some(Presence::Used) => true,
            _ => self.traces.get(id).is_some_and(|trace| trace.standing == Standing::Used),
        }
    }

    pub fn accounted_for(&self) -> bool {
        let placed =
            |item: Item| item.gate().is_some_and(|view| view.pending.is_some() && view.origin.pipeline.is_some());
        self.folder().is_some_and(|folder| folder.proven) && self.items().all(placed)
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        let in_folder = self.folder().filter(|folder| folder.is_trusted()).into_iter();
        let in_folder = in_folder.flat_map(|folder| folder.listing.pending()).map(|pending| pending.gate.token);
        let open = self.traces.values().filter(|trace| trace.standing == Standing::Open);
        let tokens: HashSet<Token> =
            open.filter_map(|trace| Some(trace.gate.as_ref()?.token)).chain(in_folder).collect();
        tokens.into_iter().map(|token| self.item(token))
    }

    pub fn item(&self, token: Token) -> Item {
        let id = token.id();
        let (trace, pending) = (self.traces.get(&id), self.pending(&id).cloned());
        let mut gate = trace.and_then(|trace| trace.gate.clone()).unwrap_or_else(|| Gate::bare(token));
        let mut changed = None;
        if let Some(Pending { gate: on_disk, plan, .. }) = pending.as_deref() {
            gate.complete_from(on_disk);
            changed = match trace.and_then(|trace| trace.fingerprint.as_ref()) {
                Some(original) if plan.fingerprint.as_ref() == Some(original) => None,
                Some(_) => plan.edited.clone().or_else(|| Some("it is not the file that was first seen".into())),
                None => plan.edited.clone(),
            };
        }
        let raised_at = pending.as_ref().map(|pending| pending.raised_at).or(trace.and_then(|trace| trace.raised_at));
        let sent_before = self.unanswered.get(&id).cloned();
        let on_disk = || Some(pending.as_ref()?.predecessors.last()?.id());
        let after =
            trace.and_then(|trace| trace.after.as_deref()).map(|id| self.resolve(id).to_owned()).or_else(on_disk);
        Item::from_gate(GateView { gate, origin: self.origin(&id), after, pending, changed, sent_before }, raised_at)
    }

    pub fn folder_notice(&self, any_unconfirmed: bool) -> Option<String> {
        let remedy = "If this machine can read the gateway's Lobster state folder, name it with --lobster-dir.";
        let folder = match self.folder.as_ref()? {
            Ok(folder) => folder,
            Err(cause) => {
                return any_unconfirmed.then(|| format!("Lobster gates cannot be confirmed: {cause}. {remedy}"));
            }
        };
        let path = folder.listing.folder.path.display();
        if !folder.is_trusted() {
            let held = folder.listing.pending().count();
            let cost = if held == 0 { String::new() } else { format!(", so the {held} pending there are not listed") };
            return (any_unconfirmed || held > 0)
                .then(|| format!("{path} is not known to be this gateway's{cost}. {remedy}"));
        }
        folder.presence.values().find_map(|presence| match presence {
            Presence::Unreadable(cause) => Some(format!("A checkpoint in {path} cannot be read: {cause}.")),
            _ => None,
        })
    }

    pub fn learn(&mut self, id: String, trace: Trace) {
        let id = self.resolve(&id).to_owned();
        // What the gateway says now is newer than the last listing.
        if trace.standing == Standing::Used
            && let Some(Ok(folder)) = &mut self.folder
            && let Some(presence @ Presence::Pending(_)) = folder.presence.get_mut(&id)
            && let Presence::Pending(pending) = std::mem::replace(presence, Presence::Used)
        {
            folder.listing.checkpoints.insert(pending.gate.token, Presence::Used);
        }
        self.merge(&id, &trace);
        if self.prove(&id) { self.review_all() } else { self.review(&id) }
    }

    pub fn saw_folder(&mut self, listing: Result<Listing, String>) {
        self.folder = Some(listing.map(|listing| {
            let before =
                listing.pending().flat_map(|pending| &pending.predecessors).map(|token| (token, &Presence::Used));
            let presence = before.chain(&listing.checkpoints).map(|(token, presence)| (token.id(), presence.clone()));
            Folder { presence: presence.collect(), listing, proven: false }
        }));
        self.review_all();
    }

    pub fn restore(&mut self, traces: Vec<(String, Trace)>) {
        let unsaved = std::mem::take(&mut self.unsaved);
        traces.iter().for_each(|(id, trace)| self.merge(id, trace));
        self.unsaved = unsaved;
        self.review_all();
    }

    pub fn take_unsaved(&mut self) -> Vec<(String, Trace)> {
        self.unsaved.drain().filter_map(|id| Some((id.clone(), self.traces.get(&id)?.clone()))).collect()
    }

    fn folder(&self) -> Option<&Folder> {
        self.folder.as_ref()?.as_ref().ok()
    }

    fn presence(&self, id: &str) -> Option<&Presence> {
        self.folder()?.presence.get(id)
    }

    fn pending(&self, id: &str) -> Option<&Arc<Pending>> {
        match self.presence(id)? {
            Presence::Pending(pending) => Some(pending),
            _ => None,
        }
    }

    /// A later gate of a run has the origin of the first.
    fn origin(&self, id: &str) -> Origin {
        let on_disk = self.pending(id).into_iter().flat_map(|pending| pending.predecessors.iter().rev());
        let mut origin = Origin::default();
        for id in std::iter::once(id.to_owned()).chain(on_disk.map(|token| token.id())) {
            let earlier = |trace: &&Trace| self.traces.get(self.resolve(trace.after.as_ref()?));
            for trace in std::iter::successors(self.traces.get(&id), earlier).take(RUN_LIMIT) {
                origin.complete_from(&trace.origin);
            }
        }
        origin
    }

    fn merge(&mut self, id: &str, news: &Trace) {
        let before = self.traces.remove(id).unwrap_or_default();
        let mut trace = before.clone();
        trace.merge(news);
        if let Some(approval_id) = trace.approval_id.clone() {
            trace.merge(&self.traces.remove(&approval_id).unwrap_or_default());
            self.id_of_approval.insert(approval_id, id.into());
        }
        if trace != before {
            self.unsaved.insert(id.into());
        }
        self.traces.insert(id.into(), trace);
    }

    /// Whether this gate is the first to show that the folder is this gateway's.
    fn prove(&mut self, id: &str) -> bool {
        let (Some(Ok(folder)), Some(trace)) = (&mut self.folder, self.traces.get(id)) else { return false };
        let held = folder.presence.contains_key(id) || trace.folder.as_ref() == Some(&folder.listing.folder.path);
        held && trace.origin.session.is_some() && !std::mem::replace(&mut folder.proven, true)
    }

    fn review_all(&mut self) {
        let in_folder = self.folder().into_iter().flat_map(|folder| folder.presence.keys());
        let ids: Vec<String> = self.traces.keys().chain(in_folder).cloned().collect();
        ids.iter().any(|id| self.prove(id));
        ids.iter().for_each(|id| self.review(id));
    }

    /// Records what the folder says of a gate.
    fn review(&mut self, id: &str) {
        let Some(folder) = self.folder().filter(|folder| folder.is_trusted()) else { return };
        let trace = self.traces.get(id);
        let here = || Some(folder.listing.folder.path.clone());
        let news = match folder.presence.get(id) {
            Some(Presence::Pending(pending)) => Trace {
                folder: here(),
                raised_at: Some(pending.raised_at),
                fingerprint: pending.plan.fingerprint.clone().filter(|_| pending.plan.edited.is_none()),
                ..Trace::default()
            },
            Some(Presence::Used) if trace.is_some() => Trace { folder: here(), ..Trace::with(Standing::Used) },
            None if trace.is_some_and(|trace| {
                trace.standing != Standing::Used && trace.raised_at.is_some_and(|at| folder.listing.could_have_lost(at))
            }) =>
            {
                Trace::with(Standing::Used)
            }
            _ => return,
        };
        self.merge(id, &news);
    }
}
