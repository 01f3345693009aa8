//! The kernel's command line, split as the kernel splits it.

#[derive(Clone, Copy)]
pub struct CommandLine<'a>(pub &'a str);

pub struct Parameter<'a> {
    /// As it was written, with any quotes.
    pub word: &'a str,
    pub name: &'a str,
    /// Empty for a bare name.
    pub value: &'a str,
    /// Whether it follows `--`, and so is not for the kernel.
    pub is_for_init: bool,
}

impl Parameter<'_> {
    /// To the kernel, `-` and `_` in a name are alike.
    pub fn is(&self, name: &str) -> bool {
        let plain = |byte| if byte == b'-' { b'_' } else { byte };
        self.name.bytes().map(plain).eq(name.bytes().map(plain))
    }

    pub fn is_separator(&self) -> bool {
        unquoted(self.word) == "--"
    }
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').map_or(text, |rest| rest.strip_suffix('"').unwrap_or(rest))
}

impl<'a> CommandLine<'a> {
    pub fn parameters(self) -> impl Iterator<Item = Parameter<'a>> {
        let (mut in_quotes, mut is_for_init) = (false, false);
        let words = self.0.trim_ascii_end().split(move |c: char| {
            in_quotes ^= c == '"';
            c.is_ascii_whitespace() && !in_quotes
        });
        words.filter(|word| !word.is_empty()).map(move |word| {
            // Quotes may be around the whole word, or around its value.
            let (name, value) = unquoted(word).split_once('=').unwrap_or((unquoted(word), ""));
            let parameter = Parameter { word, name, value: unquoted(value), is_for_init };
            is_for_init |= parameter.is_separator();
            parameter
        })
    }

    /// The values that it gives the kernel's parameter `name`.
    pub fn values(self, name: &str) -> impl Iterator<Item = &'a str> {
        self.parameters().filter(move |parameter| !parameter.is_for_init && parameter.is(name)).map(|found| found.value)
    }

    pub fn has(self, name: &str) -> bool {
        self.values(name).next().is_some()
    }

    pub fn logs_initcalls(self) -> bool {
        self.has("initcall_debug")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(line: &str) -> Vec<&str> {
        CommandLine(line).values("a_b").collect()
    }

    #[test]
    fn quotes_keep_spaces_within_a_value() {
        assert_eq!(values("a_b=\"1 2\" \"a_b=3 4\" c=\"x a_b=5\" a_b\n"), ["1 2", "3 4", ""]);
    }

    #[test]
    fn a_dash_in_a_name_is_an_underscore_and_in_a_value_is_not() {
        assert_eq!(values("a-b=c-d xa_b=1 a_bx=2"), ["c-d"]);
    }

    #[test]
    fn what_follows_two_dashes_is_not_the_kernels() {
        assert_eq!(values("a_b=1 --=x a_b=2 -- a_b=3"), ["1", "2"]);
    }
}
