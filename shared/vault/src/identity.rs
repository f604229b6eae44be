//! A person's keys in a team: Ed25519 to sign, and X25519 (through HPKE, RFC 9180) to receive secrets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use hookward_core::storage;
use hookward_core::storage::cipher::{Bytes, Key};
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::{Purpose, Signature, Signer, parse_public, public_text};
use hookward_support::digest::{hex, unhex};
use hookward_support::text::printable_path;
use hpke::aead::ChaCha20Poly1305;
use hpke::kdf::HkdfSha256;
use hpke::kem::X25519HkdfSha256 as X25519;
use hpke::{Deserializable, Kem, OpModeR, OpModeS, Serializable};
use zeroize::Zeroizing;

const PUBLIC_PREFIX: &str = "hookward1:";
const SECRET_PREFIX: &str = "hookward-identity-1:";
const INFO: &[u8] = b"hookward sealed 1";

pub struct Identity {
    signer: Signer,
    receiver: <X25519 as Kem>::PrivateKey,
    public: String,
}

/// The key that verifies, and the one that receives.
fn halves(public: &str) -> Option<(String, [u8; 32])> {
    let (verifying, receiving) = public.strip_prefix(PUBLIC_PREFIX)?.split_at_checked(64)?;
    Some((public_text(&unhex(verifying)?), unhex(receiving)?))
}

impl Identity {
    pub fn file(dirs: &Dirs) -> PathBuf {
        dirs.vault_identity()
    }

    fn from_seed(seed: &Key) -> Self {
        let signer = Signer::from_seed(seed.derive("sign").bytes());
        let (receiver, receiving) = X25519::derive_keypair(seed.derive("receive").bytes());
        let public = format!(
            "{PUBLIC_PREFIX}{}{}",
            signer.public().trim_start_matches("ed25519:"),
            hex(&receiving.to_bytes())
        );
        Self {
            signer,
            receiver,
            public,
        }
    }

    pub fn load(dirs: &Dirs) -> Result<Option<Self>> {
        Self::read(&Self::file(dirs))
    }

    pub(super) fn read(file: &Path) -> Result<Option<Self>> {
        let seed = Key::load(file, SECRET_PREFIX, "your identity's key is damaged").with_context(
            || {
                format!(
                    "cannot use {} (restore your copy of it, or run `hookward repair`)",
                    printable_path(file)
                )
            },
        )?;
        Ok(seed.as_ref().map(Self::from_seed))
    }

    pub fn load_or_create(dirs: &Dirs) -> Result<Self> {
        let _lock = storage::lock(&Self::file(dirs))?;
        Self::load(dirs)?.map_or_else(
            || {
                Ok(Self::from_seed(&Key::create(
                    &Self::file(dirs),
                    SECRET_PREFIX,
                )?))
            },
            Ok,
        )
    }

    pub fn public(&self) -> String {
        self.public.clone()
    }

    pub fn is_public(text: &str) -> bool {
        halves(text).is_some_and(|(verifying, _)| parse_public(&verifying).is_some())
            && text == text.to_lowercase()
    }

    /// The whole identity is signed along, so that nobody can pair its signing half with another.
    pub fn sign(&self, purpose: Purpose, text: &str) -> String {
        self.signer
            .sign(purpose, &format!("{}\n{text}", self.public))
            .signature
    }

    pub fn signed(public: &str, purpose: Purpose, text: &str, signature: &str) -> bool {
        halves(public).is_some_and(|(key, _)| {
            Signature {
                key,
                signature: signature.into(),
            }
            .verify(purpose, &format!("{public}\n{text}"))
        })
    }

    pub fn seal_for(public: &str, place: &str, plain: &[u8]) -> Result<Bytes> {
        let (_, key) = halves(public).context("that is no identity")?;
        let key = <X25519 as Kem>::PublicKey::from_bytes(&key)
            .map_err(|_| anyhow!("that is no identity"))?;
        let sealed = hpke::single_shot_seal::<ChaCha20Poly1305, HkdfSha256, X25519>(
            &OpModeS::Base,
            &key,
            INFO,
            plain,
            place.as_bytes(),
        );
        let (wrapped, sealed) =
            sealed.map_err(|error| anyhow!("nothing can be sealed for that identity: {error}"))?;
        Ok(Bytes([&wrapped.to_bytes()[..], &sealed].concat()))
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "every failure means the same: it was not sealed for this key"
    )]
    pub fn open(&self, place: &str, sealed: &Bytes) -> Option<Zeroizing<Vec<u8>>> {
        let (wrapped, sealed) = sealed.0.split_at_checked(32)?;
        let wrapped = <X25519 as Kem>::EncappedKey::from_bytes(wrapped).ok()?;
        let opened = hpke::single_shot_open::<ChaCha20Poly1305, HkdfSha256, X25519>(
            &OpModeR::Base,
            &self.receiver,
            &wrapped,
            INFO,
            sealed,
            place.as_bytes(),
        );
        opened.ok().map(Zeroizing::new)
    }
}
