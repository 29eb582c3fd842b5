//! The gateway's one port: WebSocket for the protocol, and a little HTTP.

mod handshake;
mod http;
mod socket;

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::Shared;

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<S: AsyncRead + AsyncWrite + Unpin> Stream for S {}

pub async fn listen(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).ok();
        connections.spawn(serve(stream, shared.clone()));
        while connections.try_join_next().is_some() {}
    }
}

/// Serves one connection. Whatever goes wrong with it only closes it.
pub async fn serve(stream: impl Stream, shared: Arc<Shared>) {
    route(stream, &shared).await.ok();
}

async fn route(mut stream: impl Stream, shared: &Shared) -> anyhow::Result<()> {
    let request = http::Request::read(&mut stream).await?;
    anyhow::ensure!(shared.world().up, "the gateway is restarting");
    match request.header("sec-websocket-key") {
        Some(key) => socket::serve(stream, key, shared).await,
        None => http::answer(stream, &request, shared).await,
    }
}
