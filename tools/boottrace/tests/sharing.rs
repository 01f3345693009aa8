//! Exports and charts, as their readers see them.

mod common;
use common::{Boot, DEBIAN, run};

const HOSTILE: &str = "=cmd|' /C calc'!A0;</script><b>&\\x22 12\x1b[2J\u{202e}";
const SHOWN: &str = "=cmd|' /C calc'!A0;</script><b>&\" 12\\xe2\\x80\\xae";

fn hostile() -> String {
    Boot::new().at(200, 1, &format!("enter name=\"{HOSTILE}\"")).wait(1, [200, 800, 800], "io").end_boot(900).text()
}

fn chart(extension: &str, trace: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("chart").with_extension(extension);
    assert_eq!(run(&format!("chart -o {} -", file.display()), trace).status, 0);
    std::fs::read_to_string(file).unwrap()
}

fn svg_texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse_with_options(
        svg,
        roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() },
    )
    .unwrap();
    document.descendants().filter(|node| node.is_text()).filter_map(|node| node.text().map(str::to_owned)).collect()
}

#[test]
fn inferno_renders_the_folded_stacks_and_they_sum_to_the_boot() {
    for (trace, name) in [(DEBIAN.to_owned(), "/sbin/init ("), (hostile(), "</script><b>&\" 12")] {
        let folded = run("export --format folded -", &trace).out;
        let mut svg = Vec::new();
        inferno::flamegraph::from_lines(&mut Default::default(), folded.lines(), &mut svg).unwrap();
        let texts = svg_texts(std::str::from_utf8(&svg).unwrap());
        assert!(texts.iter().any(|text| text.contains(name)));

        let all = texts.iter().find_map(|text| text.strip_prefix("all (")?.split_once(' ')).unwrap().0.replace(',', "");
        let boot = run("report --json -", &trace).json()["boot"]["ms"].as_f64().unwrap();
        assert!((all.parse::<f64>().unwrap() / 1000.0 - boot).abs() < 0.5);
    }
}

#[test]
fn csv_and_json_hold_the_same_spans() {
    let (table, everything) = (run("export --format csv -", DEBIAN).out, run("export --format json -", DEBIAN).json());
    let names = csv::Reader::from_reader(table.as_bytes()).into_records().map(|record| record.unwrap()[2].to_owned());
    let spans = everything["spans"].as_array().unwrap();
    assert!(spans.len() > 200 && names.eq(spans.iter().map(|span| span["name"].as_str().unwrap().to_owned())));
}

#[test]
fn users_text_stays_text_everywhere() {
    let trace = hostile();
    let table = run("export --format csv -", &trace).out;
    assert!(
        csv::Reader::from_reader(table.as_bytes())
            .into_records()
            .any(|record| record.unwrap()[2] == format!("'{SHOWN}"))
    );
    assert!(
        run("export --format json -", &trace).json()["spans"]
            .as_array()
            .unwrap()
            .iter()
            .any(|span| span["name"] == SHOWN)
    );
    assert!(run("export --format folded -", &trace).out.lines().all(|line| line.matches(';').count() <= 3));
    assert!(svg_texts(&chart("svg", &trace)).iter().any(|text| text == SHOWN));
    assert_eq!(chart("html", &trace).matches("</script>").count(), 3);
    assert!(run("blame -", &trace).out.contains(SHOWN));
}

#[test]
fn an_unfinished_span_looks_unfinished() {
    assert!(chart("svg", &hostile()).contains(" unfinished\""));
    assert!(!chart("svg", DEBIAN).contains(" unfinished\""));
}

#[test]
fn a_chart_that_fails_leaves_the_old_file() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("old.html");
    std::fs::write(&file, "old").unwrap();
    run(&format!("chart -o {} -", file.display()), "no trace").refusal();
    assert_eq!(std::fs::read_to_string(file).unwrap(), "old");
    assert!(run("chart -o x.png -", DEBIAN).refusal().contains(".html or .svg"));
}

#[test]
fn the_picture_and_perfetto_have_the_load_and_the_jobs() {
    let trace = DEBIAN.replace("\nend\n", "\n4000000000 boot 0 1 sample ns=50000000 doing=user\nend\n");
    let (picture, perfetto) = (chart("svg", &trace), run("export --format perfetto -", &trace).json());
    assert!(picture.contains("<path class=\"running\"") && picture.contains("<title>systemd-logind.service: "));
    assert!(
        ["Load on 1 CPU", "Critical path by unit"].iter().all(|title| svg_texts(&picture).contains(&title.to_string()))
    );
    let events = perfetto["traceEvents"].as_array().unwrap();
    assert!(events.iter().any(|event| event["ph"] == "C"));
    assert!(events.iter().any(|event| event["name"] == "systemd-logind.service" && event["cat"] == "unit"));
}
