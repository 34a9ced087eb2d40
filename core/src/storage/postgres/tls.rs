//! Sets up TLS as libpq's `sslmode` asks, since the driver itself knows no way to verify a server.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::support::{Error, Result, paths, quoted};

/// The value of `sslrootcert` that stands for the system's own authorities.
const SYSTEM: &str = "system";

pub struct TlsOptions {
    pub mode: Option<String>,
    pub root: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

impl TlsOptions {
    pub fn connector(&self) -> Result<(SslMode, MakeRustlsConnect)> {
        let default_mode = if self.root.as_deref() == Some(SYSTEM) {
            "verify-full"
        } else {
            "prefer"
        };
        let own_root = dirs::home_dir().map(|home| home.join(".postgresql/root.crt"));
        let root = self
            .root
            .as_ref()
            .map(PathBuf::from)
            .or(own_root.filter(|file| file.exists()));
        let mode = self.mode.as_deref().unwrap_or(default_mode);
        let (ssl_mode, checks_authority) = match mode {
            "disable" => (SslMode::Disable, false),
            "allow" | "prefer" => (SslMode::Prefer, false),
            "require" => (SslMode::Require, root.is_some()),
            "verify-ca" | "verify-full" => (SslMode::Require, true),
            _ => {
                return Err(Error::invalid(format!(
                    "unknown sslmode {}; use disable, prefer, require, verify-ca or verify-full",
                    quoted(mode)
                )));
            }
        };
        // The provider that replaces this one needs CMake and a large C library.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let root = root.filter(|root| root.as_os_str() != SYSTEM);
        let verifier = Verifier {
            // Anyone can get a public authority's certificate for some name, so there the name counts.
            checks_name: mode == "verify-full" || root.is_none(),
            authority: checks_authority
                .then(|| authority(root, &provider))
                .transpose()?,
            provider: provider.clone(),
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Error::internal)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match self.certificate.as_ref().zip(self.key.as_ref()) {
            Some((certificate, key)) => {
                let chain = certificates("sslcert", certificate.into())?;
                let key = PrivateKeyDer::from_pem_file(paths::expand_home(key.as_ref()))
                    .map_err(|error| unreadable("sslkey", error))?;
                builder
                    .with_client_auth_cert(chain, key)
                    .map_err(|error| unreadable("sslkey", error))?
            }
            None => builder.with_no_client_auth(),
        };
        Ok((ssl_mode, MakeRustlsConnect::new(config)))
    }
}

fn unreadable(parameter: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!(
        "{parameter} cannot be used: {cause}; name a PEM file"
    ))
}

fn certificates(parameter: &str, file: PathBuf) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(paths::expand_home(&file)).and_then(Iterator::collect);
    all.map_err(|error| unreadable(parameter, format_args!("{}: {error}", file.display())))
}

fn authority(
    root: Option<PathBuf>,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<WebPkiServerVerifier>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match root {
        Some(file) => certificates("sslrootcert", file)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
    verifier
        .build()
        .map_err(|error| unreadable("sslrootcert", error))
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate, as libpq's `prefer` and `require` do.
    authority: Option<Arc<WebPkiServerVerifier>>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(authority) = &self.authority else {
            return Ok(ServerCertVerified::assertion());
        };
        match authority.verify_server_cert(own, chain, name, ocsp, now) {
            // The name is checked last, so the chain is sound.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if !self.checks_name => Ok(ServerCertVerified::assertion()),
            other => other,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(
            message,
            certificate,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(
            message,
            certificate,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}
