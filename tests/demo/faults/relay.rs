//! The network between a link and the simulated gateway: it can lag, lose events, go dead, and tell what is in flight.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::DuplexStream;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{accept_async, client_async};

#[derive(Clone, Default)]
pub struct Relay(Arc<Mutex<Conditions>>);

#[derive(Default)]
struct Conditions {
    /// Connections made before this last rose carry nothing more.
    cuts: usize,
    /// How long the gateway's next frame is held, and all behind it.
    stall: Duration,
    deaf_until: Option<Instant>,
    most_lists: usize,
}

impl Relay {
    pub fn go_half_open(&self) {
        self.0.lock().cuts += 1;
    }

    pub fn stall(&self, by: Duration) {
        self.0.lock().stall = by;
    }

    /// Every numbered event is lost for so long.
    pub fn lose_events_for(&self, time: Duration) {
        self.0.lock().deaf_until = Some(Instant::now() + time);
    }

    /// The most lists of sessions that were ever unanswered on one connection.
    pub fn most_lists(&self) -> usize {
        self.0.lock().most_lists
    }

    pub fn to(&self, gateway: DuplexStream) -> DuplexStream {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        tokio::spawn(self.clone().carry(ours, gateway));
        theirs
    }

    fn loses(&self, frame: &str) -> bool {
        self.0.lock().deaf_until > Some(Instant::now()) && serde_json::from_str::<Value>(frame).unwrap()["seq"].is_u64()
    }

    async fn carry(self, creel: DuplexStream, gateway: DuplexStream) -> Result<(), Error> {
        let born = self.0.lock().cuts;
        let (mut gateway, _) = client_async("ws://127.0.0.1:1", gateway).await?;
        let mut creel = accept_async(creel).await?;
        // The `id` field, as it stands in a reply, of each list that has none yet.
        let mut lists = Vec::new();
        loop {
            let (from_creel, frame) = tokio::select! {
                biased;
                frame = creel.next() => (true, frame),
                frame = gateway.next() => (false, frame),
            };
            if self.0.lock().cuts > born {
                drop(gateway);
                return std::future::pending().await;
            }
            let text = match frame.ok_or(Error::ConnectionClosed)?? {
                Message::Text(text) => text,
                _ => continue,
            };
            if from_creel {
                let request: Value = serde_json::from_str(&text).unwrap();
                if request["method"] == "sessions.list" || request["method"] == "sessions.subscribe" {
                    lists.push(format!(r#""id":{}"#, request["id"]));
                    let most = &mut self.0.lock().most_lists;
                    *most = lists.len().max(*most);
                }
                gateway.send(Message::Text(text)).await?;
            } else if !self.loses(&text) {
                let stall = std::mem::take(&mut self.0.lock().stall);
                if !stall.is_zero() {
                    tokio::time::sleep(stall).await;
                }
                lists.retain(|id| !text.split(',').take(3).any(|field| field.ends_with(id)));
                creel.send(Message::Text(text)).await?;
            }
        }
    }
}
