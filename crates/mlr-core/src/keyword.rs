//! Enumerations that users choose by name.

/// A name that is not one of the choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not one of: {}", .choices.join(", "))]
pub struct UnknownKeyword {
    /// The name that was given.
    pub found: String,
    /// The names that exist.
    pub choices: &'static [&'static str],
}

/// Defines an enumeration with one spelling for the command line, Python, JSON and `Display`.
#[doc(hidden)]
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant,)+ }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            /// Every choice's name.
            pub const NAMES: &[&str] = &[$($text),+];

            /// The name that users type and see.
            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownKeyword;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                let choice = Self::ALL.iter().copied().find(|choice| choice.name() == text);
                choice.ok_or_else(|| $crate::UnknownKeyword { found: text.to_owned(), choices: Self::NAMES })
            }
        }
    };
}
