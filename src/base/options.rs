//! Options that are defined once, and serve as Rust's builder methods, the command's flags and Python's keywords.

use std::ffi::OsStr;
use std::fmt::Display;
use std::ops::{Bound, Range, RangeBounds, RangeInclusive};
use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::base::flags::Flag;

/// The range of an option that must be a finite number above 0.
pub(crate) const POSITIVE: Range<f64> = f64::MIN_POSITIVE..f64::INFINITY;

/// Stands between the names of several columns in one option's value. No name on a command line can hold it.
pub(crate) const SEVERAL_COLUMNS: &str = "\0";

/// The sort of value that an option takes. It decides how a flag is parsed, and which type a keyword has in Python.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ValueKind {
    Switch,
    /// A switch that is neither on nor off until it is given.
    YesOrNo,
    Integer,
    Number,
    Text,
    Path,
    Integers,
    /// The shortest and the longest n-gram.
    Lengths,
    /// A number of bytes.
    Size,
    OneOf(&'static [&'static str]),
}

/// A type that an option can have.
pub(crate) trait Value: Sized {
    /// What stands for a value in the help. A switch has none.
    const PLACEHOLDER: &str;
    const KIND: ValueKind = ValueKind::Text;

    fn parse(text: &str) -> Result<Self>;

    fn parse_os(text: &OsStr) -> Result<Self> {
        Self::parse(&text.to_string_lossy())
    }

    /// How the help shows this value as a default, if it does.
    fn as_default(&self) -> Option<String> {
        None
    }
}

/// Implements [`Value`] for types that have `FromStr`.
macro_rules! values {
    ($kind:ident, $placeholder:literal, $expected:literal: $($type:ty),*) => {$(
        impl Value for $type {
            const PLACEHOLDER: &str = $placeholder;
            const KIND: ValueKind = ValueKind::$kind;

            fn parse(text: &str) -> Result<Self> {
                text.parse().map_err(|_| Error::setting(format!("{text:?} is not {}", $expected)))
            }

            fn as_default(&self) -> Option<String> {
                (Self::KIND != ValueKind::Switch).then(|| self.to_string())
            }
        }
    )*};
}
values!(Integer, "N", "a whole number from 0 up, or is too large": u32, u64, usize);
values!(Number, "NUMBER", "a number": f32, f64);
values!(Text, "TEXT", "text": String);
values!(Switch, "", "true or false": bool);

impl Value for PathBuf {
    const PLACEHOLDER: &str = "PATH";
    const KIND: ValueKind = ValueKind::Path;

    fn parse(text: &str) -> Result<Self> {
        Self::parse_os(text.as_ref())
    }

    fn parse_os(text: &OsStr) -> Result<Self> {
        if text.is_empty() { Err(Error::setting("the path is empty")) } else { Ok(text.into()) }
    }
}

impl Value for Vec<usize> {
    const PLACEHOLDER: &str = "N,...";
    const KIND: ValueKind = ValueKind::Integers;

    fn parse(text: &str) -> Result<Self> {
        text.split(',').map(usize::parse).collect()
    }
}

/// The lengths of n-grams: `3-6`, `4` for `4-4`, or `off`.
impl Value for Option<RangeInclusive<u32>> {
    const PLACEHOLDER: &str = "MIN-MAX";
    const KIND: ValueKind = ValueKind::Lengths;

    fn parse(text: &str) -> Result<Self> {
        let (min, max) = text.split_once('-').unwrap_or((text, text));
        match (min.parse(), max.parse()) {
            (Ok(min), Ok(max)) => Ok(Some(min..=max)),
            _ if text == "off" => Ok(None),
            _ => Err(Error::setting("give the shortest and the longest n-gram, such as 3-6, or off")),
        }
    }
}

/// A number of bytes, such as `500kB` or `1.5MB`. The units are decimal, but for `KiB`, `MiB` and `GiB`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ByteCount(pub u64);

impl Value for ByteCount {
    const PLACEHOLDER: &str = "SIZE";
    const KIND: ValueKind = ValueKind::Size;

    fn parse(text: &str) -> Result<Self> {
        let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let units = [
            ("", 1.0),
            ("k", 1e3),
            ("m", 1e6),
            ("g", 1e9),
            ("ki", 1024.0),
            ("mi", 1024f64.powi(2)),
            ("gi", 1024f64.powi(3)),
        ];
        let unit = units.iter().find(|known| known.0.eq_ignore_ascii_case(unit.trim_end_matches(['b', 'B'])));
        match (number.trim().parse::<f64>(), unit) {
            (Ok(number @ 0.0..), Some(unit)) => Ok(Self((number * unit.1).round() as u64)),
            _ => Err(Error::setting(format!("{text:?} is no size; give one such as 500kB or 2MB"))),
        }
    }
}

/// What the command and Python need to know of an option.
pub(crate) struct Spec {
    /// The option's name, such as `min_count`.
    pub name: &'static str,
    /// The section of the help that the option stands in.
    pub heading: &'static str,
    pub help: &'static str,
    pub kind: ValueKind,
    pub placeholder: &'static str,
    /// The default, or a description of how it is chosen.
    pub default: Option<String>,
    /// Fails if the text is no value of the option's type.
    pub parse: fn(&OsStr) -> Result<()>,
    /// The letter of the flag's short form.
    pub short: Option<char>,
    /// If the flag may be given again: the text that joins its values into one.
    pub joined_by: Option<&'static str>,
    /// If the flag may be given without a value: the value that it then has.
    pub alone: Option<&'static str>,
    /// Whether the flag may also stand before the subcommand.
    pub is_global: bool,
}

impl Spec {
    pub fn new<T: Value>(
        name: &'static str,
        heading: &'static str,
        help: &'static str,
        default: Option<&T>,
    ) -> Self {
        Self {
            name,
            heading,
            help,
            kind: T::KIND,
            placeholder: T::PLACEHOLDER,
            default: default.and_then(T::as_default),
            parse: |text| T::parse_os(text).map(drop),
            short: None,
            joined_by: (T::KIND == ValueKind::Integers).then_some(","),
            alone: None,
            is_global: false,
        }
    }

    pub fn is_switch(&self) -> bool {
        self.kind == ValueKind::Switch
    }
}

/// A struct of options, which can be listed and set by name. [`options!`] implements it.
pub(crate) trait Options: Default {
    /// Every option, with its value in `self` as the default.
    fn describe(&self) -> Vec<Spec>;

    /// Sets each field that has this name. Several included structs may have one, or none.
    fn assign(&mut self, name: &str, value: &OsStr) -> Result<()>;

    fn specs() -> Vec<Spec> {
        Self::default().describe()
    }

    fn has(name: &str) -> bool {
        Self::specs().iter().any(|spec| spec.name == name)
    }

    /// Sets the option of this name from text. An unknown name is an error.
    fn set(&mut self, name: &str, value: &OsStr) -> Result<()> {
        if !Self::has(name) {
            return Err(Error::setting(format!("there is no option {}", Flag(name))));
        }
        self.assign(name, value)
    }

    /// Checks each option against its range.
    fn check_ranges(&self) -> Result<()> {
        Ok(())
    }
}

/// Fails with a message such as "--heads is 0; use 1 to 8192".
pub(crate) fn check_range<T: PartialOrd + Display>(
    what: impl Display,
    value: &T,
    range: impl RangeBounds<T>,
) -> Result<()> {
    let remedy = match (range.start_bound(), range.end_bound()) {
        _ if range.contains(value) => return Ok(()),
        (Bound::Included(least), Bound::Included(most)) => format!("{least} to {most}"),
        (Bound::Included(least), Bound::Excluded(limit)) => format!("{least} or more, and less than {limit}"),
        (Bound::Included(least), _) => format!("{least} or more"),
        _ => unreachable!("a range includes its start"),
    };
    Err(Error::setting(format!("{what} is {value}; use {remedy}")))
}

/// Defines a struct of options, with its `Default`, a builder method for each option, and [`Options`].
///
/// ```text
/// /// The help, and the doc of the builder method.
/// #[default = "how the default is chosen, if it is no constant"]
/// #[flag(short = 'x')]
/// name(ArgumentType) as "public_name": Type = default, in range => "what follows the value in an error";
/// ```
///
/// All but the help and `name: Type` may be left out. An option with no default is stored as an `Option`, and `flag`
/// sets fields of its [`Spec`]. These sections may follow the struct:
///
/// - `include { field: Type }` makes the field's options the struct's own. With `=> value` after the type, the help
///   shows the options of that value as the defaults.
/// - `reword { name: "help", default "description"; }` replaces the help of an included option.
/// - `private { field: Type }` adds fields that are no options.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $struct:ident {$(
            $heading:literal {$(
                $(#[doc = $doc:literal])+
                $(#[default = $described:literal])?
                $(#[flag($($property:ident = $setting:expr),+)])?
                $name:ident $(($argument:ty))? $(as $renamed:literal)?: $type:ty $(= $default:expr)?
                    $(, in $range:expr $(=> $remedy:expr)?)?;
            )*}
        )*}
        $(include { $($included:ident: $included_type:ty $(=> $shown:expr)?),* $(,)? })?
        $(reword { $($reworded:ident: $help:literal $(, default $redescribed:literal)?;)* })?
        $(private { $($(#[$about:meta])* $private:ident: $private_type:ty),* $(,)? })?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        #[must_use]
        $visibility struct $struct {
            $($(pub(crate) $name: $crate::base::options::options!(@stored $type $(, $default)?),)*)*
            $($(pub(crate) $included: $included_type,)*)?
            $($($(#[$about])* pub(crate) $private: $private_type,)*)?
            /// The names of the options that have been set.
            #[allow(dead_code, reason = "some structs never ask")]
            pub(crate) given: Vec<&'static str>,
        }

        impl Default for $struct {
            fn default() -> Self {
                Self {
                    $($($name: $crate::base::options::first!($($default,)? None),)*)*
                    $($($included: Default::default(),)*)?
                    $($($private: Default::default(),)*)?
                    given: Vec::new(),
                }
            }
        }

        #[allow(dead_code, reason = "the options of the command and of Python are set by name")]
        impl $struct {
            $($(
                $(#[doc = $doc])+
                $(#[doc = concat!("\n\nDefault: `", stringify!($default), "`.")])?
                $(#[doc = concat!("\n\nDefault: ", $described, ".")])?
                pub fn $name(mut self, $name: $crate::base::options::options!(@argument $($argument,)? $type)) -> Self {
                    let value: $type = $name.into();
                    self.$name = value.into();
                    self.given.push(stringify!($name));
                    self
                }
            )*)*

            /// Takes from `other` each of the struct's own options that was set there and not here.
            #[allow(unused, reason = "a struct may have only included options")]
            pub(crate) fn or(mut self, other: &Self) -> Self {
                $($(let name = stringify!($name);
                if other.given.contains(&name) && !self.given.contains(&name) {
                    self.$name.clone_from(&other.$name);
                    self.given.push(name);
                })*)*
                self
            }
        }

        impl $crate::base::options::Options for $struct {
            #[allow(unused)]
            fn describe(&self) -> Vec<$crate::base::options::Spec> {
                let mut specs = vec![$($({
                    let mut spec = $crate::base::options::Spec::new::<$type>(
                        $crate::base::options::first!($($renamed,)? stringify!($name)),
                        $heading,
                        concat!($($doc),+),
                        (&self.$name).into(),
                    );
                    $(spec.default.get_or_insert_with(|| $described.into());)?
                    $($(spec.$property = $setting.into();)+)?
                    spec
                }),*),*];
                $($(for spec in $crate::base::options::first!($($shown,)? self.$included).describe() {
                    if specs.iter().all(|known: &$crate::base::options::Spec| known.name != spec.name) {
                        specs.push(spec);
                    }
                })*)?
                $($(let spec = specs.iter_mut().find(|spec| spec.name == stringify!($reworded));
                let spec = spec.expect("only an included option is reworded");
                spec.help = $help;
                $(spec.default = Some($redescribed.into());)?)*)?
                specs
            }

            fn assign(&mut self, name: &str, value: &std::ffi::OsStr) -> $crate::Result<()> {
                $($(if name == $crate::base::options::first!($($renamed,)? stringify!($name)) {
                    let value = <$type as $crate::base::options::Value>::parse_os(value)?;
                    *self = std::mem::take(self).$name(value);
                    return Ok(());
                })*)*
                $($(self.$included.assign(name, value)?;)*)?
                Ok(())
            }

            fn check_ranges(&self) -> $crate::Result<()> {
                $($($(if let Some::<&$type>(value) = (&self.$name).into() {
                    let flag = $crate::base::flags::Flag(stringify!($name));
                    $crate::base::options::check_range(flag, value, $range)
                        $(.map_err(|_| $crate::Error::setting(format!("{flag} is {value}{}", $remedy))))??;
                })?)*)*
                $($(self.$included.check_ranges()?;)*)?
                Ok(())
            }
        }
    };
    (@stored $type:ty) => { Option<$type> };
    (@stored $type:ty, $default:expr) => { $type };
    (@argument $type:ty $(, $other:ty)?) => { $type };
}
pub(crate) use options;

/// The first of its arguments, which lets a macro fall back on a second.
macro_rules! first {
    ($first:expr $(, $other:expr)?) => {
        $first
    };
}
pub(crate) use first;

/// Builder methods that set the field of their name, for settings that are no flags.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.$name = $name.into();
            self
        }
    )*};
}
pub(crate) use setters;

/// Makes an enum parse from these names in any letter case, print as the first of each, and serve as a [`Value`].
/// `$what` is what an error calls the enum.
macro_rules! names {
    ($type:ty, $what:literal: $($variant:ident = $name:literal $(| $alias:literal)*),+ $(,)?) => {
        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text.to_ascii_lowercase().as_str() {
                    $($name $(| $alias)* => Ok(Self::$variant),)+
                    _ => {
                        let names = $crate::base::error::alternatives(&[$($name),+]);
                        Err($crate::Error::setting(format!("{text:?} is no {}; use {names}", $what)))
                    }
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $name),+ })
            }
        }

        $crate::base::options::parsed_value!($type, "NAME", |value| Some(value.to_string()), one of $($name),+);
    };
}
pub(crate) use names;

/// Implements [`Value`] for a type whose `FromStr` gives our errors.
macro_rules! parsed_value {
    ($type:ty, $placeholder:literal, $as_default:expr $(, one of $($name:literal),+)?) => {
        impl $crate::base::options::Value for $type {
            const PLACEHOLDER: &str = $placeholder;
            $(const KIND: $crate::base::options::ValueKind = $crate::base::options::ValueKind::OneOf(&[$($name),+]);)?

            fn parse(text: &str) -> $crate::Result<Self> {
                text.parse()
            }

            fn as_default(&self) -> Option<String> {
                Some(self).and_then($as_default)
            }
        }
    };
}
pub(crate) use parsed_value;

#[cfg(test)]
mod tests {
    use super::*;

    options! {
        struct Inner {
            "Options" {
                /// A width.
                #[default = "by the input"]
                width: usize;
                /// A rate.
                rate: f64 = 0.5;
            }
        }
    }

    options! {
        struct Outer {}
        include { inner: Inner => Inner::default().width(8) }
    }

    #[test]
    fn an_unknown_name_is_refused_and_an_included_one_is_set() {
        let mut options = Outer::default();
        options.set("width", "3".as_ref()).unwrap();
        assert_eq!(options.inner.width, Some(3));
        assert_eq!(options.set("depth", "3".as_ref()).unwrap_err().to_string(), "there is no option --depth");
    }

    #[test]
    fn an_option_that_was_set_wins_even_with_its_default_value() {
        let layered = Inner::default().rate(0.5).or(&Inner::default().rate(0.1).width(4));
        assert_eq!((layered.rate, layered.width), (0.5, Some(4)));
    }

    #[test]
    fn the_help_shows_the_default_of_the_job() {
        assert_eq!(Inner::specs()[0].default.as_deref(), Some("by the input"));
        assert_eq!(Outer::specs()[0].default.as_deref(), Some("8"));
    }
}
