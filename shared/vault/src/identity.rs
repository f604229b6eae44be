//! Holds a person's keys for teams: Ed25519 to sign, and X25519 (through HPKE, RFC 9180) to receive
//! secrets.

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
const HPKE_INFO: &[u8] = b"hookward sealed 1";

/// A person's private keys. Both come from one seed, which is kept in a file.
pub struct Identity {
    signer: Signer,
    receiver: <X25519 as Kem>::PrivateKey,
    public: String,
}

/// The two keys that a public identity consists of.
struct PublicKeys {
    verifying: String,
    receiving: [u8; 32],
}

impl PublicKeys {
    fn parse(public: &str) -> Option<Self> {
        let (verifying, receiving) = public.strip_prefix(PUBLIC_PREFIX)?.split_at_checked(64)?;
        Some(Self {
            verifying: public_text(&unhex(verifying)?),
            receiving: unhex(receiving)?,
        })
    }
}

impl Identity {
    /// Returns the path of the file with this person's seed.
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

    /// Returns this person's identity, or `None` if they have none.
    pub fn load(dirs: &Dirs) -> Result<Option<Self>> {
        Self::read(&Self::file(dirs))
    }

    /// Returns the identity in a file, or `None` if there is no such file.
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

    /// Returns this person's identity, and makes one if they have none.
    pub fn load_or_create(dirs: &Dirs) -> Result<Self> {
        let _lock = storage::lock(&Self::file(dirs))?;
        if let Some(identity) = Self::load(dirs)? {
            return Ok(identity);
        }
        let seed = Key::create(&Self::file(dirs), SECRET_PREFIX)?;
        Ok(Self::from_seed(&seed))
    }

    /// Returns the public identity, which a person gives to their teammates.
    pub fn public(&self) -> String {
        self.public.clone()
    }

    /// Tells whether the text is a public identity, written exactly as [`Identity::public`] does.
    pub fn is_public(text: &str) -> bool {
        PublicKeys::parse(text).is_some_and(|keys| parse_public(&keys.verifying).is_some())
            && text == text.to_lowercase()
    }

    /// Returns a signature over the text. It covers the whole public identity too, so that nobody
    /// can pair the signing key with another receiving key.
    pub fn sign(&self, purpose: Purpose, text: &str) -> String {
        self.signer
            .sign(purpose, &format!("{}\n{text}", self.public))
            .signature
    }

    /// Tells whether the identity `public` made this signature over the text.
    pub fn verify(public: &str, purpose: Purpose, text: &str, signature: &str) -> bool {
        let Some(keys) = PublicKeys::parse(public) else {
            return false;
        };
        let signature = Signature {
            key: keys.verifying,
            signature: signature.into(),
        };
        signature.verify(purpose, &format!("{public}\n{text}"))
    }

    /// Encrypts a message that only the identity `public` can decrypt, and only with the same
    /// associated data.
    pub fn encrypt_for(public: &str, aad: &str, plaintext: &[u8]) -> Result<Bytes> {
        let keys = PublicKeys::parse(public).context("that is no identity")?;
        let key = <X25519 as Kem>::PublicKey::from_bytes(&keys.receiving)
            .map_err(|_| anyhow!("that is no identity"))?;
        let (encapsulated, ciphertext) =
            hpke::single_shot_seal::<ChaCha20Poly1305, HkdfSha256, X25519>(
                &OpModeS::Base,
                &key,
                HPKE_INFO,
                plaintext,
                aad.as_bytes(),
            )
            .map_err(|error| anyhow!("nothing can be sealed for that identity: {error}"))?;
        Ok(Bytes([&encapsulated.to_bytes()[..], &ciphertext].concat()))
    }

    /// Returns the plaintext, or `None` unless the message is intact and was encrypted for this
    /// identity with the same associated data.
    #[expect(
        clippy::disallowed_methods,
        reason = "every failure means the same: it was not encrypted for this key"
    )]
    pub fn decrypt(&self, aad: &str, message: &Bytes) -> Option<Zeroizing<Vec<u8>>> {
        let (encapsulated, ciphertext) = message.0.split_at_checked(32)?;
        let encapsulated = <X25519 as Kem>::EncappedKey::from_bytes(encapsulated).ok()?;
        let plaintext = hpke::single_shot_open::<ChaCha20Poly1305, HkdfSha256, X25519>(
            &OpModeR::Base,
            &self.receiver,
            &encapsulated,
            HPKE_INFO,
            ciphertext,
            aad.as_bytes(),
        );
        plaintext.ok().map(Zeroizing::new)
    }
}
