// SPDX-License-Identifier: GPL-2.0

//! The numbers of a record: their types, and how they are packed into words.

/// No kind has more words of numbers.
pub(crate) const NUMBERS_MAX: usize = 6;
pub(crate) type Numbers = [u64; NUMBERS_MAX];

/// A value as a trace has it.
#[derive(Clone, Copy)]
pub(crate) enum Written {
    Unsigned(u64),
    Signed(i64),
    Word(&'static str),
}

/// A type that a field can have.
pub(crate) trait Value: Copy {
    /// Its width, unless the field names a smaller one.
    const BITS: u32;

    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;

    fn written(bits: u64) -> Written {
        Written::Unsigned(bits)
    }
}

macro_rules! integers {
    ($($type:ty: $written:ident),*) => {$(
        impl Value for $type {
            const BITS: u32 = <$type>::BITS;

            #[inline(always)]
            #[allow(clippy::cast_lossless)]
            fn to_bits(self) -> u64 {
                self as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            fn written(bits: u64) -> Written {
                Written::$written(Self::from_bits(bits).into())
            }
        }
    )*};
}

integers!(u32: Unsigned, u64: Unsigned, i64: Signed);

impl Value for bool {
    const BITS: u32 = 1;

    #[inline(always)]
    fn to_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

/// Declares a type whose values a trace has as words. The first also stands for any bits that are no value.
macro_rules! words {
    ($type:ident { $first:ident = $first_label:literal, $($(#[$doc:meta])* $value:ident = $label:literal,)* }) => {
        #[derive(Clone, Copy, PartialEq, Debug)]
        pub(crate) enum $type {
            $first,
            $($(#[$doc])* $value,)*
        }

        impl $type {
            pub(crate) const ALL: &[Self] = &[Self::$first, $(Self::$value,)*];

            pub(crate) fn label(self) -> &'static str {
                match self {
                    Self::$first => $first_label,
                    $(Self::$value => $label,)*
                }
            }
        }

        impl super::field::Value for $type {
            const BITS: u32 = 8;

            #[inline(always)]
            fn to_bits(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                Self::ALL.get(bits as usize).copied().unwrap_or(Self::$first)
            }

            fn written(bits: u64) -> super::field::Written {
                super::field::Written::Word(Self::from_bits(bits).label())
            }
        }

        const _: () = assert!($type::ALL.len() <= 1 << <$type as super::field::Value>::BITS);
    };
}

pub(super) use words;

/// One number of a kind, and where its bits are.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) label: &'static str,
    pub(crate) bits: u32,
    word: usize,
    shift: u32,
    pub(crate) written: fn(u64) -> Written,
}

impl Field {
    /// A field that has no place yet; see [`lay_out`].
    pub(crate) const fn new<T: Value>(label: &'static str, bits: u32) -> Self {
        assert!(bits >= 1 && bits <= T::BITS, "a field is wider than its type");
        Self { label, bits, word: 0, shift: 0, written: T::written }
    }

    #[inline(always)]
    const fn largest(&self) -> u64 {
        u64::MAX.wrapping_shr(u64::BITS.wrapping_sub(self.bits))
    }

    /// Stores `value` where there are zeroes. One that is too large becomes the largest that fits.
    #[inline(always)]
    pub(crate) fn put(&self, numbers: &mut Numbers, value: u64) {
        if let Some(word) = numbers.get_mut(self.word) {
            *word |= value.min(self.largest()).wrapping_shl(self.shift);
        }
    }

    pub(crate) fn get(&self, numbers: &Numbers) -> u64 {
        numbers.get(self.word).map_or(0, |word| word.wrapping_shr(self.shift) & self.largest())
    }
}

/// Places the fields in order, from word `first` on and none across two words. Also gives the words used in all.
#[expect(clippy::indexing_slicing, reason = "it runs at compile time")]
pub(crate) const fn lay_out<const N: usize>(first: usize, mut fields: [Field; N]) -> ([Field; N], usize) {
    let (mut words, mut used, mut index) = (first, u64::BITS, 0);
    while index < N {
        if used + fields[index].bits > u64::BITS {
            (words, used) = (words + 1, 0);
        }
        (fields[index].word, fields[index].shift) = (words - 1, used);
        used += fields[index].bits;
        index += 1;
    }
    assert!(words <= NUMBERS_MAX, "a kind has too many numbers");
    (fields, words)
}
