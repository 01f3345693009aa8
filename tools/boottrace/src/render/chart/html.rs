//! The chart as one page to explore, which works offline.

use super::layout::Page;
use super::style::{TONES, markup, palette};
use std::io::{self, Write};

pub fn write(out: &mut dyn Write, page: &Page) -> io::Result<()> {
    let legend = TONES.iter().map(|(_, name, meaning, ..)| {
        format!("<li><i style=\"background:var(--{name})\"></i>{}</li>", markup(meaning))
    });
    let style = include_str!("page.css").replace("/*light*/", &palette(false)).replace("/*dark*/", &palette(true));
    let html = include_str!("page.html")
        .replace("/*style*/", &style)
        .replace("<!--legend-->", &legend.collect::<String>())
        .replace("/*script*/", include_str!("page.js"));
    let (before, after) = html.split_once("/*data*/").unwrap_or_default();
    // With no `<` in it, nothing in the data can end its element.
    write!(out, "{before}{}{after}", serde_json::to_string(page)?.replace('<', "\\u003c"))
}
