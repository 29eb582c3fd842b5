//! One WebSocket connection, from the challenge on.

use std::time::Duration;

use anyhow::Context;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};

use super::{Stream, handshake};
use crate::demo::frames::{Request, response};
use crate::demo::world::ClientId;
use crate::demo::{Shared, methods};

pub const TICK: Duration = Duration::from_secs(30);
/// About the 50 MB that the real gateway buffers before it drops a slow reader.
const BACKLOG: usize = 8192;

pub async fn serve(mut stream: impl Stream, key: &str, shared: &Shared) -> anyhow::Result<()> {
    let accept = derive_accept_key(key.as_bytes());
    let head = format!("upgrade: websocket\r\nconnection: Upgrade\r\nsec-websocket-accept: {accept}");
    stream.write_all(format!("HTTP/1.1 101 Switching Protocols\r\n{head}\r\n\r\n").as_bytes()).await?;
    let (mut sink, mut source) = WebSocketStream::from_raw_socket(stream, Role::Server, None).await.split();

    let nonce = shared.world().uuid();
    let payload = json!({"nonce": nonce, "ts": shared.world().now});
    let challenge = json!({"type": "event", "event": "connect.challenge", "payload": payload});
    sink.send(Message::text(challenge.to_string())).await?;

    let connect = first_request(&mut source).await?;
    let (outbox, outgoing) = mpsc::channel(BACKLOG);
    let admitted = handshake::admit(shared, &connect, &nonce, outbox);
    let client = match admitted {
        Ok(client) => client,
        Err(refusal) => {
            sink.send(Message::text(response(&connect.id, &Err(refusal)))).await?;
            let close = CloseFrame { code: CloseCode::Policy, reason: "connect failed".into() };
            return Ok(sink.send(Message::Close(Some(close))).await?);
        }
    };
    let ended = tokio::select! {
        biased;
        ended = write(sink, outgoing) => ended,
        ended = read(source, client, shared) => ended,
        ended = tick(client, shared) => ended,
    };
    shared.world().clients.remove(&client);
    ended
}

async fn first_request(source: &mut SplitStream<WebSocketStream<impl Stream>>) -> anyhow::Result<Request> {
    loop {
        if let Message::Text(text) = source.next().await.context("closed")?? {
            return Ok(serde_json::from_str(&text)?);
        }
    }
}

async fn read(
    mut source: SplitStream<WebSocketStream<impl Stream>>,
    client: ClientId,
    shared: &Shared,
) -> anyhow::Result<()> {
    loop {
        let message = source.next().await.context("closed")??;
        // Before reading on, which is when a ping would be answered.
        if shared.world().clients.get(&client).is_some_and(|client| client.cut_off) {
            return std::future::pending().await;
        }
        if let Message::Text(text) = message {
            methods::receive(&mut shared.world(), client, serde_json::from_str(&text)?);
        }
    }
}

async fn write(
    mut sink: SplitSink<WebSocketStream<impl Stream>, Message>,
    mut outgoing: mpsc::Receiver<String>,
) -> anyhow::Result<()> {
    let mut frames = Vec::new();
    while outgoing.recv_many(&mut frames, 64).await > 0 {
        for frame in frames.drain(..) {
            sink.feed(Message::text(frame)).await?;
        }
        sink.flush().await?;
    }
    Ok(())
}

async fn tick(client: ClientId, shared: &Shared) -> anyhow::Result<()> {
    loop {
        sleep(TICK).await;
        let mut world = shared.world();
        let payload = json!({"ts": world.now});
        world.broadcast("tick", |each| each.id == client, |_| payload);
    }
}
