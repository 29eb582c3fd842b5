//! The gateway's automations, and the sessions that they drive.

mod schedule;

use itertools::Itertools;

use crate::protocol::Millis;
use crate::protocol::automation::Job;
use crate::protocol::connect::SessionDefaults;
use crate::protocol::session::{Key, short_key};
use crate::text;

#[derive(Debug, Default)]
pub struct Automations {
    /// Enabled ones first, then by name; each with the sessions it is bound to, the one it runs in first.
    jobs: Option<Vec<(Job, Vec<Key>)>>,
    /// The gateway's `cron.enabled` is false, so nothing runs on schedule.
    pub scheduler_off: bool,
    /// Why the last attempt to list them failed.
    pub problem: Option<String>,
}

impl Automations {
    pub fn replace(&mut self, jobs: Vec<Job>, defaults: &SessionDefaults) {
        let jobs = jobs.into_iter().unique_by(|job| job.id.clone()).map(|job| {
            let sessions = bound_sessions(&job, defaults);
            (job, sessions)
        });
        self.jobs = Some(jobs.sorted_by_cached_key(|(job, _)| (!job.enabled, job.name.to_lowercase())).collect());
        self.problem = None;
    }

    /// Until they are, having no jobs means nothing.
    pub fn loaded(&self) -> bool {
        self.jobs.is_some()
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().flatten().map(|(job, _)| job)
    }

    pub fn get(&self, id: &str) -> Option<&Job> {
        self.jobs().find(|job| job.id == id)
    }

    /// The jobs that run in this session or wake it, disabled ones included.
    pub fn driving(&self, session_key: &str) -> impl Iterator<Item = &Job> {
        self.jobs
            .iter()
            .flatten()
            .filter(move |(_, keys)| keys.iter().any(|key| **key == *session_key))
            .map(|(job, _)| job)
    }

    /// The session that a job runs in. It may not exist before the first run.
    pub fn session_of(&self, id: &str) -> Option<&Key> {
        self.jobs.iter().flatten().find(|(job, _)| job.id == id)?.1.first()
    }

    /// The job with this id, or else those with this name, or else those with it in another letter case.
    pub fn named(&self, name: &str) -> Vec<&Job> {
        let likeness = |job: &&Job| (job.id == name, job.name == name);
        let folded = name.trim().to_lowercase();
        self.jobs().filter(|job| job.id == name || job.name.trim().to_lowercase() == folded).max_set_by_key(likeness)
    }

    /// When a job will next run, if it will.
    pub fn next_run(&self, job: &Job) -> Option<Millis> {
        job.state.next_run_at_ms.filter(|_| job.enabled && !self.scheduler_off)
    }

    /// `in 3h 05m`, `running`, `disabled`.
    pub fn next_in_words(&self, job: &Job, now: Millis) -> String {
        match self.next_run(job) {
            _ if job.state.running_at_ms.is_some() => "running".into(),
            _ if !job.enabled => "disabled".into(),
            Some(next) if next > now => format!("in {}", text::duration(next - now)),
            Some(_) => "due".into(),
            None => "not scheduled".into(),
        }
    }
}

fn bound_sessions(job: &Job, defaults: &SessionDefaults) -> Vec<Key> {
    let agent = job.effective_agent_id.as_ref().or(job.agent_id.as_ref()).unwrap_or(&defaults.default_agent_id);
    let target = match job.session_target.as_str() {
        "isolated" | "current" => format!("cron:{}", job.id),
        target => target.strip_prefix("session:").unwrap_or(target).to_owned(),
    };
    let full_key = |name: &str| match (name.trim(), defaults.main_session_key.as_str()) {
        ("main", "global") => "global".into(),
        ("main", main) if !main.is_empty() => format!("agent:{agent}:{}", short_key(main)).into(),
        (key, _) if key.starts_with("agent:") => key.into(),
        (name, _) => format!("agent:{agent}:{name}").to_lowercase().into(),
    };
    [Some(&target), job.session_key.as_ref()].into_iter().flatten().map(|name| full_key(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn automations() -> Automations {
        let jobs = r#"[
            {"id":"1","name":"Morning","enabled":true,"agentId":"main","sessionTarget":"session:Node24","state":{"nextRunAtMs":61000}},
            {"id":"2","name":"sweep","effectiveAgentId":"coder","sessionTarget":"isolated","schedule":{"kind":"lunar"}},
            {"id":"3","name":"sweep","sessionTarget":"main","sessionKey":"agent:main:node24","state":null}
        ]"#;
        let defaults = SessionDefaults { default_agent_id: "main".into(), main_session_key: "agent:main:home".into() };
        let mut automations = Automations::default();
        automations.replace(serde_json::from_str(jobs).unwrap(), &defaults);
        automations
    }

    #[test]
    fn a_job_drives_the_session_it_targets_and_the_one_it_wakes() {
        let automations = automations();
        let driving = |key| automations.driving(key).map(|job| &job.id).join(",");
        let keys = ["agent:main:node24", "agent:coder:node24", "agent:coder:cron:2", "agent:main:home"];
        assert_eq!(keys.map(driving), ["1,3", "", "2", "3"]);
    }

    #[test]
    fn a_shared_name_is_not_guessed() {
        let automations = automations();
        let named = |name| automations.named(name).iter().map(|job| &job.id).join(",");
        assert_eq!(["morning", "3", "sweep", "none"].map(named), ["1", "3", "2,3", ""]);
    }

    #[test]
    fn nothing_is_promised_while_the_scheduler_is_off() {
        let mut automations = automations();
        let job = automations.get("1").unwrap().clone();
        assert_eq!(automations.next_in_words(&job, 1000), "in 1m 00s");
        automations.scheduler_off = true;
        assert_eq!(automations.next_in_words(&job, 1000), "not scheduled");
    }
}
