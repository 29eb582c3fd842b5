//! The task that owns a signed-in socket: it sends requests, matches replies, decodes events and notices silence.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, MissedTickBehavior};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::{self, Bytes, Message};

use super::client::{Answer, Call, CallError, Client};
use super::route::Stream;
use crate::protocol::connect::Policy;
use crate::protocol::event::Event;
use crate::protocol::frame::{self, Frame};

/// The largest frame that creel reads. The gateway itself queues at most 50 MiB for a client.
pub(super) const MAX_FRAME: usize = 64 << 20;

/// How many events may wait for their reader. Reading never pauses for it, or replies would wait behind
/// events; past this many the connection ends, and the next one starts from a snapshot.
pub(super) const BACKLOG: usize = 100_000;

/// The gateway's own ticks are 30 s apart, which would let a dead socket pass for live for over a minute. So after
/// this much silence creel sends a WebSocket ping,
const QUIET: Duration = Duration::from_secs(10);
/// and after this much it gives up. A busy gateway can stall for many seconds, and its calls would be lost.
const DEAD: Duration = Duration::from_secs(30);

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "nearly every value is an event")]
pub enum Incoming {
    Event(Event),
    /// Events were missed: what they would have changed must be read again.
    Gap,
    /// The last item, with the cause.
    Closed(String),
}

type Waiting = Mutex<HashMap<u64, Answer>>;

/// Runs the socket until it fails, or until the receiver and every clone of the client are dropped.
pub(super) fn spawn<S: Stream>(socket: WebSocketStream<S>, policy: &Policy) -> (Client, mpsc::Receiver<Incoming>) {
    let (client, mut calls) = Client::new(policy.max_payload);
    let (events, incoming) = mpsc::channel(BACKLOG);
    tokio::spawn(async move {
        let (sink, frames) = socket.split();
        let (waiting, quiet) = (Waiting::default(), Notify::new());
        let reader = Reader { waiting: &waiting, events: &events, last_seq: 0 };
        let cause = tokio::select! {
            biased;
            cause = write(sink, &mut calls, &waiting, &events, &quiet) => cause,
            cause = reader.run(frames, &quiet) => cause,
        };
        calls.close();
        while let Some(call) = calls.recv().await {
            let _ = call.answer.send(Err(CallError::NotSent));
        }
        // Each caller whose request went out now learns that it is lost.
        drop(waiting);
        let _ = events.send(Incoming::Closed(cause)).await;
    });
    (client, incoming)
}

async fn write<S: Stream>(
    mut sink: SplitSink<WebSocketStream<S>, Message>,
    calls: &mut mpsc::UnboundedReceiver<Call>,
    waiting: &Waiting,
    events: &mpsc::Sender<Incoming>,
    quiet: &Notify,
) -> String {
    loop {
        let message = tokio::select! {
            biased;
            call = next_call(calls, events) => match call {
                None => break,
                // A request whose caller has given up must not take effect later.
                Some(call) if call.answer.is_closed() => continue,
                Some(Call { id, text, answer }) => {
                    waiting.lock().insert(id, answer);
                    Message::text(text)
                }
            },
            () = quiet.notified() => Message::Ping(Bytes::new()),
        };
        if let Err(error) = sink.send(message).await {
            return describe(&error);
        }
    }
    let _ = sink.close().await;
    "creel closed the connection".into()
}

/// `None` once nobody is left to call or to listen.
async fn next_call(calls: &mut mpsc::UnboundedReceiver<Call>, events: &mpsc::Sender<Incoming>) -> Option<Call> {
    let call = calls.recv().await;
    if call.is_none() {
        events.closed().await;
    }
    call
}

struct Reader<'a> {
    waiting: &'a Waiting,
    events: &'a mpsc::Sender<Incoming>,
    /// Each connection's events are numbered from 1.
    last_seq: u64,
}

impl Reader<'_> {
    async fn run<S: Stream>(mut self, mut frames: SplitStream<WebSocketStream<S>>, quiet: &Notify) -> String {
        let mut heard = Heard::now();
        let mut watchdog = tokio::time::interval_at(Instant::now() + QUIET / 2, QUIET / 2);
        watchdog.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                message = frames.next() => {
                    heard = Heard::now();
                    if let Err(cause) = text_of(message).and_then(|text| text.map_or(Ok(()), |text| self.take(&text))) {
                        return cause;
                    }
                    // Frames that are already buffered cost the runtime nothing, so a flood would never yield.
                    tokio::task::coop::consume_budget().await;
                }
                _ = watchdog.tick() => {
                    self.waiting.lock().retain(|_, answer| !answer.is_closed());
                    let silence = heard.silence();
                    if silence >= DEAD {
                        return format!("the gateway has been silent for {} s", silence.as_secs());
                    } else if silence >= QUIET {
                        quiet.notify_one();
                    }
                }
            }
        }
    }

    fn take(&mut self, text: &str) -> Result<(), String> {
        match Frame::parse(&frame::well_formed(text)) {
            Ok(Frame::Reply { id, result }) => {
                if let Some(answer) = self.waiting.lock().remove(&id) {
                    let _ = answer.send(result.map(ToOwned::to_owned).map_err(CallError::Refused));
                }
                Ok(())
            }
            Ok(Frame::Event { name, seq, payload }) => {
                if let Some(seq) = seq
                    && seq > std::mem::replace(&mut self.last_seq, seq).saturating_add(1)
                {
                    self.forward(Incoming::Gap)?;
                }
                match Event::parse(&name, payload) {
                    Event::Ignored => Ok(()),
                    event => self.forward(Incoming::Event(event)),
                }
            }
            Ok(Frame::Unknown) => Ok(()),
            Err(_) => self.forward(Incoming::Gap),
        }
    }

    fn forward(&self, incoming: Incoming) -> Result<(), String> {
        match self.events.try_send(incoming) {
            Err(mpsc::error::TrySendError::Full(_)) => Err(format!("creel fell {BACKLOG} events behind the gateway")),
            _ => Ok(()),
        }
    }
}

/// When the last frame came, by two clocks: the steady one stands still while a laptop sleeps.
struct Heard {
    steady: Instant,
    wall: SystemTime,
}

impl Heard {
    fn now() -> Self {
        Self { steady: Instant::now(), wall: SystemTime::now() }
    }

    fn silence(&self) -> Duration {
        self.steady.elapsed().max(self.wall.elapsed().unwrap_or_default())
    }
}

/// The text of the socket's next item, if it has any, or the cause of the socket's end.
pub(super) fn text_of(item: Option<tungstenite::Result<Message>>) -> Result<Option<tungstenite::Utf8Bytes>, String> {
    match item {
        Some(Ok(Message::Text(text))) => Ok(Some(text)),
        Some(Ok(Message::Close(Some(close)))) if !close.reason.is_empty() => {
            Err(format!("the gateway closed the connection: {}", close.reason))
        }
        Some(Ok(Message::Close(_))) | None => Err("the gateway closed the connection".into()),
        Some(Ok(_)) => Ok(None),
        Some(Err(error)) => Err(describe(&error)),
    }
}

pub(super) fn describe(error: &tungstenite::Error) -> String {
    use tungstenite::error::{Error, ProtocolError};
    match error {
        Error::Capacity(_) => format!("the gateway sent a frame above creel's limit of {} MiB", MAX_FRAME >> 20),
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake | ProtocolError::HandshakeIncomplete) => {
            "the connection was dropped".into()
        }
        Error::Io(error) => error.to_string(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_asleep_counts_as_silence() {
        let night = Duration::from_secs(8 * 3600);
        assert!(Heard { steady: Instant::now(), wall: SystemTime::now() - night }.silence() >= night);
    }
}
