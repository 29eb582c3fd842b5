//! Opening a connection and signing in.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use secrecy::ExposeSecret;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{Connector, WebSocketStream};

use super::client::Client;
use super::error::{Cause, ConnectError};
use super::identity::{Device, DeviceToken};
use super::pump::{self, Incoming};
use super::route::{Route, Stream};
use super::target::{Secret, Target};
use super::tls;
use crate::protocol::Millis;
use crate::protocol::connect::{Auth, Challenge, Connect, Hello, Scope};
use crate::protocol::frame::{self, Frame};

/// OpenClaw's own client waits as long.
const TIMEOUT: Duration = Duration::from_secs(15);

/// What a connection asks to be allowed, and whether a person is there to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    Headless,
    Attended,
}

impl Access {
    pub fn scopes(self) -> &'static [Scope] {
        match self {
            Self::ReadOnly => &[Scope::Read],
            Self::Headless | Self::Attended => &Scope::ALL,
        }
    }

    /// While a client with approval caps is connected, the gateway lets a command wait instead of denying it.
    fn caps(self) -> &'static [&'static str] {
        match self {
            Self::ReadOnly | Self::Headless => &["tool-events"],
            Self::Attended => &["tool-events", "approvals", "exec-approvals", "plugin-approvals"],
        }
    }
}

#[derive(Debug)]
pub struct Connection {
    pub client: Client,
    pub hello: Hello,
    pub incoming: mpsc::Receiver<Incoming>,
    /// The gateway's clock when the connection opened.
    pub gateway_time: Millis,
}

/// Makes one attempt. [`ConnectError::retry`] says whether another is worth making.
pub async fn connect(target: &Target, access: Access) -> Result<Connection, ConnectError> {
    attempt(target, async {
        match Route::to(target).await? {
            Route::Direct(addresses) => shake_hands(super::route::dial(&addresses).await?, target, access).await,
            Route::Ssh(ssh) => ssh.carry(&target.url, |stream| shake_hands(stream, target, access)).await,
        }
    })
    .await
}

/// As [`connect`], over a byte stream that already leads to the gateway.
pub async fn sign_in(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    target: &Target,
    access: Access,
) -> Result<Connection, ConnectError> {
    attempt(target, shake_hands(stream, target, access)).await
}

async fn attempt(
    target: &Target,
    work: impl Future<Output = Result<Connection, Cause>>,
) -> Result<Connection, ConnectError> {
    let late = || Cause::Interrupted(format!("no answer in {} s", TIMEOUT.as_secs()));
    let outcome = tokio::time::timeout(TIMEOUT, work).await.unwrap_or_else(|_| Err(late()));
    outcome.map_err(|cause| ConnectError::new(target, cause))
}

async fn shake_hands(stream: impl Stream, target: &Target, access: Access) -> Result<Connection, Cause> {
    let mut socket = upgrade(stream, target).await?;
    let challenge: Challenge = first(&mut socket, |frame| match frame {
        Frame::Event { name, payload, .. } if name == "connect.challenge" => Some(decode(payload.get())),
        _ => None,
    })
    .await?;

    let kept = DeviceToken::of(target);
    let device_token = kept.read();
    let credentials = &target.credentials;
    let auth = Auth {
        token: credentials.token.as_ref().map(Secret::expose),
        password: credentials.password.as_ref().map(Secret::expose),
        device_token: device_token.as_ref().filter(|_| credentials.either().is_none()).map(ExposeSecret::expose_secret),
    };
    let mut request = Connect::new(access.scopes(), access.caps(), auth);
    request.device = Some(Device::load_or_create(&target.state_dir)?.prove(&request, &challenge));
    let text = frame::request(0, &request).expect("a connect request is plain data");
    socket.send(Message::text(text)).await.map_err(|error| Cause::Interrupted(pump::describe(&error)))?;

    let mut hello: Hello = first(&mut socket, |frame| match frame {
        Frame::Reply { result, .. } => Some(result.map_err(Cause::Refused).and_then(|hello| decode(hello.get()))),
        _ => None,
    })
    .await?;
    if !hello.grants(Scope::Read) {
        return Err(Cause::NoGrant);
    }
    if let Some(issued) = hello.auth.device_token.take()
        && device_token.is_none_or(|old| old.expose_secret() != issued.expose_secret())
    {
        // A full disk must not keep anyone from watching or killing; the shared secret still signs in.
        let _ = kept.write(&issued);
    }
    let (client, incoming) = pump::spawn(socket, &hello.policy);
    Ok(Connection { client, hello, incoming, gateway_time: challenge.ts })
}

async fn upgrade<S: Stream>(stream: S, target: &Target) -> Result<WebSocketStream<impl Stream + use<S>>, Cause> {
    let limits =
        WebSocketConfig::default().max_frame_size(Some(pump::MAX_FRAME)).max_message_size(Some(pump::MAX_FRAME));
    let connector = match target.url.is_tls() {
        true => Connector::Rustls(tls::config(target.pin.as_ref()).into()),
        false => Connector::Plain,
    };
    let mut request = target.url.as_str().into_client_request()?;
    request.headers_mut().extend(target.headers.clone());
    let (socket, _) =
        tokio_tungstenite::client_async_tls_with_config(request, stream, Some(limits), Some(connector)).await?;
    Ok(socket)
}

/// Reads frames until `wanted` picks one.
async fn first<T>(
    socket: &mut WebSocketStream<impl Stream>,
    wanted: impl Fn(Frame) -> Option<Result<T, Cause>>,
) -> Result<T, Cause> {
    loop {
        let Some(text) = pump::text_of(socket.next().await).map_err(Cause::Interrupted)? else { continue };
        let text = frame::well_formed(&text);
        let frame = Frame::parse(&text).map_err(|_| Cause::NotAGateway("its frames are not OpenClaw's".into()))?;
        if let Some(found) = wanted(frame) {
            return found;
        }
    }
}

fn decode<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, Cause> {
    serde_json::from_str(json).map_err(|error| Cause::NotAGateway(format!("its handshake is unreadable: {error}")))
}
