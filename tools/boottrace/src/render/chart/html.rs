//! The chart as one page to explore, which works offline.

use super::page::Page;
use super::style::{TONES, markup, style_sheet};
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{self, Write};

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("page/", $name, ".js")))),*] };
}

const MODULES: [(&str, &str); 14] = modules![
    "data", "dom", "draw", "keyboard", "lines", "link", "main", "panel", "pointer", "search", "state", "summary",
    "table", "time"
];

pub fn write(out: &mut dyn Write, page: &Page) -> io::Result<()> {
    let legend = TONES.iter().map(|(_, name, meaning, ..)| {
        format!("<li><i style=\"background:var(--{name})\"></i>{}</li>", markup(meaning))
    });
    // A module can import another only by a URL, and the page may ask for none.
    let url = |source: &str| {
        let escaped = source.replace('%', "%25").replace('#', "%23").replace('?', "%3F").replace('\n', "%0A");
        format!("data:text/javascript;charset=utf-8,{escaped}")
    };
    let imports = BTreeMap::from(MODULES.map(|(name, source)| (name, url(source))));
    let html = include_str!("page/page.html")
        .replace("/*style*/", &style_sheet())
        .replace("<!--legend-->", &legend.collect::<String>())
        .replace("/*modules*/", &in_script(json!({ "imports": imports }).to_string()));
    let (before, after) = html.split_once("/*data*/").unwrap_or_default();
    write!(out, "{before}{}{after}", in_script(serde_json::to_string(page)?))
}

/// With no `<` in it, nothing in JSON can end its element.
fn in_script(json: String) -> String {
    json.replace('<', "\\u003c")
}
