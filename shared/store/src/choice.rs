//! A macro for enums whose variants each have one name in JSON and on the command line.

/// Defines such an enum, with `ALL`, `NAMES`, `name` and a `FromStr` that ignores case and reads
/// `-` as `_`. One variant must be marked `#[default]`.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            /// The name of every variant, in the same order.
            pub const NAMES: &[&str] = &[$($text),+];

            /// Returns the variant's name.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            /// Returns the variant that has this name.
            pub fn from_name(name: &str) -> Option<Self> {
                let name = name.to_lowercase().replace('-', "_");
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                Self::from_name(name)
                    .ok_or_else(|| format!("it is one of {}", Self::NAMES.join(", ")))
            }
        }
    };
}
pub(crate) use named_enum;
