//! The tools that build an initramfs.

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Generator {
    InitramfsTools,
    Dracut,
}

impl Generator {
    /// The first whose program `exists`.
    pub fn find(exists: impl Fn(&str) -> bool) -> Option<Self> {
        [Self::InitramfsTools, Self::Dracut].into_iter().find(|generator| exists(generator.program()))
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::InitramfsTools => "/usr/sbin/update-initramfs",
            Self::Dracut => "/usr/bin/dracut",
        }
    }

    /// What makes it rebuild the image of one kernel, or of all.
    pub fn arguments(self, release: Option<&str>) -> Vec<&str> {
        match (self, release) {
            (Self::InitramfsTools, _) => vec!["-u", "-k", release.unwrap_or("all")],
            (Self::Dracut, Some(release)) => vec!["--force", "--kver", release],
            (Self::Dracut, None) => vec!["--force", "--regenerate-all"],
        }
    }

    /// The program that lists an image's files.
    pub fn lister(self) -> &'static str {
        match self {
            Self::InitramfsTools => "lsinitramfs",
            Self::Dracut => "lsinitrd",
        }
    }

    /// Where the hook that adds the module may be installed.
    pub fn hooks(self) -> &'static [&'static str] {
        match self {
            Self::InitramfsTools => {
                &["/usr/share/initramfs-tools/hooks/boottrace", "/etc/initramfs-tools/hooks/boottrace"]
            }
            Self::Dracut => &["/usr/lib/dracut/modules.d/00boottrace"],
        }
    }
}
