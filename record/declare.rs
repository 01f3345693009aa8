// SPDX-License-Identifier: GPL-2.0

//! Turns the declarations in kind.rs into types.

/// Each declaration gives a variant of `Kind`, its `Schema`, and a structure of its fields:
///
/// ```text
/// Type<'a> = "label", ROLE, in GROUP or GROUP, (name: FIELD, text: FIELD = "label") { FIELD: TYPE = BITS } says(FORMAT);
/// ```
///
/// The second group, either string, a string's own label, a field's width and `says` may be left out.
/// `'a` goes with a string. The format sees the strings, the fields, and the thread under the name that comes first.
macro_rules! kinds {
    ($thread:ident; $(
        $(#[$doc:meta])*
        $kind:ident $(<$lifetime:lifetime>)? = $label:literal, $role:expr, in $group:ident $(or $other:ident)?,
        ($(name: $name:ident $(= $name_label:literal)?)? $(,)? $(text: $text:ident $(= $text_label:literal)?)?)
        { $($field:ident: $type:ty $(= $bits:literal)?),* $(,)? }
        $(says $says:tt)?;
    )*) => {
        #[derive(Clone, Copy, PartialEq, Debug)]
        pub(crate) enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub(crate) const ALL: &[Self] = &[$(Self::$kind,)*];

            #[inline(always)]
            #[expect(clippy::indexing_slicing, reason = "there is one for each variant")]
            pub(crate) const fn schema(self) -> &'static Schema {
                &SCHEMAS[self as usize]
            }
        }

        const SCHEMAS: &[Schema] = &[$({
            const ROLE: Role = $role;
            const LAID_OUT: ([Field; <[&str]>::len(&[$(stringify!($field)),*])], usize) = lay_out(
                ROLE.words(),
                [$(Field::new::<$type>(stringify!($field), kinds!(@last <$type as Value>::BITS $(, $bits)?))),*],
            );
            let describe = kinds!(@describe $thread, ($($name)?), ($($text)?), ($($field: $type),*) in LAID_OUT.0 $(, $says)?);
            assert!(describe.is_some() != matches!(ROLE, Role::Fact), "rows and spans say what they are");
            Schema {
                label: $label,
                role: ROLE,
                groups: [Group::$group, kinds!(@last Group::$group $(, Group::$other)?)],
                name: kinds!(@last "" $(, stringify!($name) $(, $name_label)?)?),
                text: kinds!(@last "" $(, stringify!($text) $(, $text_label)?)?),
                fields: &LAID_OUT.0,
                words: LAID_OUT.1,
                describe,
            }
        },)*];

        $(
            $(#[$doc])*
            #[derive(Clone, Copy)]
            pub(crate) struct $kind $(<$lifetime>)? {
                $(pub(crate) $name: &'a [u8],)?
                $(pub(crate) $text: &'a [u8],)?
                $(pub(crate) $field: $type,)*
            }

            impl<'a> Fields<'a> for $kind $(<$lifetime>)? {
                const KIND: Kind = Kind::$kind;

                #[inline(always)]
                #[allow(unused_mut, unused_variables)]
                fn to_parts(self) -> Parts<'a> {
                    let mut numbers = Numbers::default();
                    let mut fields = const { Self::KIND.schema().fields }.iter();
                    $(fields.next().inspect(|field| field.put(&mut numbers, self.$field.to_bits()));)*
                    Parts { numbers, name: kinds!(@last b"" $(, self.$name)?), text: kinds!(@last b"" $(, self.$text)?) }
                }

                #[allow(unused_mut, unused_variables)]
                fn from_parts(parts: &Parts<'a>) -> Self {
                    let mut values = Self::KIND.schema().fields.iter().map(|field| field.get(&parts.numbers));
                    Self {
                        $($name: parts.name,)?
                        $($text: parts.text,)?
                        $($field: Value::from_bits(values.next().unwrap_or(0)),)*
                    }
                }
            }
        )*
    };
    (@last $only:expr) => { $only };
    (@last $first:expr, $($rest:expr),+) => { kinds!(@last $($rest),+) };
    (@describe $thread:ident, $name:tt, $text:tt, $fields:tt in $layout:expr) => { None::<Describe> };
    (@describe $thread:ident, ($($name:ident)?), ($($text:ident)?), ($($field:ident: $type:ty),*) in $layout:expr, ($($says:tt)+)) => {{
        #[allow(unused_mut, unused_variables)]
        let describe: Describe = |out, name, text, $thread, numbers| {
            let mut values = $layout.iter().map(|field| field.get(numbers));
            $(let $field = <$type>::from_bits(values.next().unwrap_or(0));)*
            $(let $name = name;)?
            $(let $text = text;)?
            write!(out, $($says)+)
        };
        Some(describe)
    }};
}

pub(super) use kinds;
