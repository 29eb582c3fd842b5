//! How bytes reach a gateway, and the rule that nothing goes to a public address without TLS.

use std::net::{IpAddr, SocketAddr};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::Host;

use super::error::Cause;
use super::ssh::Ssh;
use super::target::Target;

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

pub(super) enum Route<'a> {
    Direct(Vec<SocketAddr>),
    Ssh(&'a Ssh),
}

impl<'a> Route<'a> {
    /// The way to `target`, if it is safe to send credentials along it. Nothing is dialled yet.
    pub async fn to(target: &'a Target) -> Result<Self, Cause> {
        if let Some(fault) = &target.fault {
            return Err(Cause::Settings(fault.clone()));
        }
        let url = &target.url;
        if !url.is_tls() && !may_be_private(&url.host(), target.private_names) {
            return Err(Cause::Plaintext);
        }
        if let Some(ssh) = &target.ssh {
            return Ok(Self::Ssh(ssh));
        }
        let addresses = tokio::net::lookup_host(format!("{}:{}", url.host(), url.port())).await;
        let addresses = addresses.map_err(|error| Cause::Unreachable(error.to_string()))?;
        permitted(addresses, url.is_tls()).map(Self::Direct)
    }
}

pub(super) async fn dial(addresses: &[SocketAddr]) -> Result<TcpStream, Cause> {
    let stream = TcpStream::connect(addresses).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    stream.map_err(|error| Cause::Unreachable(error.kind().to_string()))
}

/// A name that looks private may resolve to anything, so the addresses have the last word.
fn permitted(addresses: impl Iterator<Item = SocketAddr>, tls: bool) -> Result<Vec<SocketAddr>, Cause> {
    let safe: Vec<_> = addresses.filter(|address| tls || is_private(address.ip())).collect();
    if safe.is_empty() { Err(Cause::Plaintext) } else { Ok(safe) }
}

/// The hosts that OpenClaw's own client talks to without TLS.
fn may_be_private(host: &Host<&str>, any_name: bool) -> bool {
    match *host {
        Host::Ipv4(ip) => is_private(ip.into()),
        Host::Ipv6(ip) => is_private(ip.into()),
        Host::Domain(name) => {
            let name = name.trim_end_matches('.');
            any_name || name == "localhost" || name.ends_with(".local") || name.ends_with(".ts.net")
        }
    }
}

fn is_private(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => {
            let tailnet = matches!(ip.octets(), [100, 64..=127, ..]);
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || tailnet
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::GatewayUrl;

    #[test]
    fn only_private_hosts_go_without_tls() {
        let allowed = |host: &str, any_name| {
            may_be_private(&format!("ws://{host}").parse::<GatewayUrl>().unwrap().host(), any_name)
        };
        for host in [
            "LOCALHOST",
            "127.0.0.2",
            "[::1]",
            "10.1.2.3",
            "172.31.0.1",
            "100.64.0.1",
            "[fd7a::1]",
            "mac.local",
            "a.b.ts.net.",
        ] {
            assert!(allowed(host, false), "{host}");
        }
        for host in ["203.0.113.5", "172.32.0.1", "100.128.0.1", "0xcb007105", "[2001:db8::1]", "[::ffff:203.0.113.5]"]
        {
            assert!(!allowed(host, true), "{host}");
        }
        for host in ["gw.example", "localhost.example", "127.0.0.1.example", "notts.net"] {
            assert!(!allowed(host, false) && allowed(host, true), "{host}");
        }
    }

    #[test]
    fn a_private_name_that_resolves_to_a_public_address_is_refused() {
        let [public, private]: [SocketAddr; 2] = ["203.0.113.5:1", "10.0.0.1:1"].map(|text| text.parse().unwrap());
        assert!(matches!(permitted([public].into_iter(), false), Err(Cause::Plaintext)));
        assert_eq!(permitted([public, private].into_iter(), false).unwrap(), [private]);
        assert_eq!(permitted([public].into_iter(), true).unwrap(), [public]);
    }

    #[tokio::test]
    async fn there_is_no_route_for_plain_ws_to_a_public_address() {
        let target = Target::local("far", "ws://203.0.113.5", "secret", "");
        assert!(matches!(Route::to(&target).await, Err(Cause::Plaintext)));
    }
}
