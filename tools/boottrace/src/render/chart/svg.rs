//! The chart as one still picture, with no script.

use super::bar::Bar;
use super::load::Graph;
use super::page::{Page, View};
use super::style::{TONES, Tone, markup, palette};
use crate::render::text::duration;
use std::fmt::Write as _;
use std::io::{self, Write};

const WIDTH: f64 = 1200.0;
const GUTTER: f64 = 210.0;
const MARGIN: f64 = 16.0;
const ROW: f64 = 17.0;
const GRAPH: f64 = 28.0;
const CHARACTER: f64 = 6.7;
/// A picture cannot be zoomed, so it leaves out what could not be seen.
const BAR_WIDTH_MIN: f64 = 0.5;
const ROWS_MAX: usize = 12;
const GROUPS_MAX: usize = 80;

struct Picture<'a> {
    page: &'a Page,
    body: String,
    y: f64,
}

pub fn write(out: &mut dyn Write, page: &Page) -> io::Result<()> {
    let mut picture = Picture { page, body: String::new(), y: MARGIN };
    for view in page.views.iter().take(if page.only_first { 1 } else { 2 }) {
        picture.view(view).map_err(io::Error::other)?;
    }
    let height = picture.y;
    writeln!(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\">"
    )?;
    // The plain colours are for viewers that know nothing of custom properties.
    let classes = TONES.map(|(_, name, _, light, _)| format!(".{name}{{fill:{light}}}")).concat();
    let dark_classes = TONES.map(|(_, name, ..)| format!(".{name}{{fill:var(--{name})}}")).concat();
    writeln!(
        out,
        "<style>text{{font:11px monospace;fill:#1b1f24}}.heading{{font:bold 18px sans-serif}}.paper{{fill:#fff}}line{{stroke:#8884}}"
    )?;
    writeln!(out, ".unfinished{{stroke:#d1242f;stroke-width:1.5;stroke-dasharray:4 3;fill-opacity:.45}}{classes}")?;
    writeln!(
        out,
        "@media(prefers-color-scheme:dark){{svg{{{}}}text{{fill:#e6edf3}}.paper{{fill:#12161b}}{dark_classes}}}</style>",
        palette(true)
    )?;
    writeln!(out, "<rect class=\"paper\" width=\"{WIDTH}\" height=\"{height}\"/>\n{}</svg>", picture.body)
}

/// As much of `text` as fits in `width`, escaped.
fn fitted(text: &str, width: f64) -> String {
    let room = (width / CHARACTER) as usize;
    match text.chars().count() {
        length if length <= room => markup(text),
        _ if room < 4 => String::new(),
        _ => markup(&text.chars().take(room - 1).chain(['…']).collect::<String>()),
    }
}

impl Picture<'_> {
    fn label(&mut self, x: f64, text: &str, width: f64) -> std::fmt::Result {
        writeln!(
            self.body,
            "<text x=\"{x:.1}\" y=\"{}\" xml:space=\"preserve\">{}</text>",
            self.y + 12.0,
            fitted(text, width)
        )
    }

    fn line(&mut self, text: &str) -> std::fmt::Result {
        self.label(MARGIN, text, WIDTH - 2.0 * MARGIN)?;
        self.y += ROW;
        Ok(())
    }

    fn view(&mut self, view: &View) -> std::fmt::Result {
        writeln!(
            self.body,
            "<text class=\"heading\" x=\"{MARGIN}\" y=\"{}\">{}</text>",
            self.y + 18.0,
            markup(&view.heading)
        )?;
        self.y += 28.0;
        self.line(&self.page.subtitle)?;
        view.findings.iter().try_for_each(|finding| self.line(&format!("{:>10}  {}", finding.time, finding.text)))?;
        view.changes.iter().try_for_each(|change| self.line(&format!("To gain {}, {}", change.time, change.text)))?;
        view.notes.iter().chain(&view.merged).try_for_each(|note| self.line(note))?;
        self.y += 6.0;
        let mut x = MARGIN;
        for (_, name, meaning, ..) in TONES {
            writeln!(
                self.body,
                "<rect class=\"{name}\" x=\"{x:.1}\" y=\"{}\" width=\"10\" height=\"10\"/>",
                self.y + 3.0
            )?;
            self.label(x + 14.0, meaning, WIDTH)?;
            x += 28.0 + CHARACTER * meaning.len() as f64;
        }
        self.y += 1.5 * ROW;

        let length = view.end - view.start;
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|step| step * 10_f64.powf((length / 8.0).log10().floor()))
            .into_iter()
            .find(|step| length / step <= 8.0)
            .unwrap_or(length);
        for tick in (0..=8).map(|index| f64::from(index) * step).filter(|&tick| tick < length * 0.95) {
            self.label(place(view, view.start + tick), &format!("|{}", duration((tick * 1e6) as u64)), 100.0)?;
        }
        self.y += ROW;
        view.graphs.iter().try_for_each(|graph| self.graph(view, graph))?;
        view.groups
            .iter()
            .take(GROUPS_MAX)
            .try_for_each(|group| self.group(view, &group.title, &group.rows, ROWS_MAX))?;
        self.line("Spans too short to see, and crowded rows, are left out. The HTML chart has more.")?;
        self.y += ROW;
        Ok(())
    }

    fn graph(&mut self, view: &View, graph: &Graph) -> std::fmt::Result {
        self.label(MARGIN, &graph.title, GUTTER - MARGIN - 6.0)?;
        let (bottom, [(lower_tone, lower), (upper_tone, upper)]) = (self.y + GRAPH, &graph.layers);
        let both = lower.iter().zip(upper).map(|(lower, upper)| lower.saturating_add(*upper).min(100)).collect();
        for (tone, values) in [(upper_tone, &both), (lower_tone, lower)] {
            write!(self.body, "<path class=\"{}\" d=\"M{:.1} {bottom}", class(*tone), place(view, graph.start))?;
            for (index, &value) in (1..).zip(values) {
                let right = place(view, graph.start + f64::from(index) * graph.interval);
                write!(self.body, "V{:.1}H{right:.1}", bottom - f64::from(value) * GRAPH / 100.0)?;
            }
            writeln!(self.body, "V{bottom}Z\"><title>{}</title></path>", markup(&graph.meaning))?;
        }
        self.y = bottom + 3.0;
        Ok(())
    }

    fn group(&mut self, view: &View, title: &str, rows: &[Vec<Bar>], rows_max: usize) -> std::fmt::Result {
        let extent = |bar: &Bar| (place(view, bar.start), place(view, bar.end()) - place(view, bar.start));
        let is_visible = |bar: &&Bar| extent(bar).1 >= BAR_WIDTH_MIN || bar.length == 0.0;
        for (index, row) in rows.iter().filter(|row| row.iter().any(|bar| is_visible(&bar))).take(rows_max).enumerate()
        {
            if index == 0 {
                self.y += 3.0;
                writeln!(
                    self.body,
                    "<line x1=\"{MARGIN}\" x2=\"{}\" y1=\"{y}\" y2=\"{y}\"/>",
                    WIDTH - MARGIN,
                    y = self.y - 2.0
                )?;
                self.label(MARGIN, title, GUTTER - MARGIN - 6.0)?;
            }
            let mut drawn_to = 0.0;
            for bar in row.iter().filter(is_visible) {
                let ((x, width), name) = (extent(bar), &self.page.texts.all[bar.name]);
                if x + width < drawn_to {
                    continue;
                }
                drawn_to = x + width + BAR_WIDTH_MIN;
                let class = class(bar.tone);
                let tip = markup(&format!(
                    "{name}: {} {}",
                    duration((bar.length * 1e6) as u64),
                    self.page.texts.all[bar.details]
                ));
                write!(
                    self.body,
                    "<rect class=\"{class}{}\" x=\"{x:.1}\" y=\"{}\"",
                    if bar.is_unfinished { " unfinished" } else { "" },
                    self.y
                )?;
                writeln!(
                    self.body,
                    " width=\"{:.1}\" height=\"{}\"><title>{tip}</title></rect>",
                    (width - 0.5).max(1.0),
                    ROW - 1.0
                )?;
                if width > 5.0 * CHARACTER {
                    self.label(x + 3.0, name, width - 6.0)?;
                }
            }
            self.y += ROW;
        }
        Ok(())
    }
}

fn class(tone: Tone) -> &'static str {
    TONES.iter().find(|own| own.0 == tone).map_or("other", |own| own.1)
}

fn place(view: &View, time: f64) -> f64 {
    GUTTER + (WIDTH - GUTTER - MARGIN) * ((time - view.start) / (view.end - view.start)).clamp(0.0, 1.0)
}
