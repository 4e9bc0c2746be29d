//! Every screen and dialog, drawn without a terminal. `INSTA_UPDATE=always` rewrites the snapshots.

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use tenon::client::screen::Event;
use tenon::config::{KeyList, UiSettings};
use tenon::protocol::display::HOLE;
use tenon::ui::{App, Display, Key, Keymap, Model, Request};

use super::fixture::{Fixture, MORNING};

const COLOUR: Display = Display { no_colour: false, only_16_colours: false, true_colour: true };

/// A name, the task, and what is pressed; a word in quotes is typed.
const SCREENS: [(&str, &str, &str); 25] = [
    ("welcome", "", ""),
    ("tasks", "cart", "1"),
    ("live", "login", ""),
    ("live_at_sign_off", "cart", "tab"),
    ("layout_grid", "login", "= 'grid enter"),
    ("layout_review", "export", "= 'review enter"),
    ("details", "export", "enter"),
    ("accept", "export", "y"),
    ("sign_off", "cart", "enter"),
    ("diff", "cart", "3 f 'cart.js enter"),
    ("comment", "cart", "3 / 'floor enter c '반올림은?"),
    ("reject", "cart", "3 / 'floor enter c '반올림은? enter esc x"),
    ("approve", "cart", "3 a"),
    ("issues", "cart", "4 j"),
    ("timeline", "cart", "5 k k k"),
    ("try", "cart", "5 k k k enter"),
    ("prompt", "login", "v"),
    ("gate", "login", "2 5 k enter 'gate space 't enter"),
    ("reports", "cart", "6"),
    ("memory", "cart", "7"),
    ("compare", "tax-a", "C"),
    ("new_task", "cart", "n '가나다"),
    ("send", "login", "s"),
    ("palette", "login", ": 're"),
    ("help", "login", "?"),
];

struct Stage {
    app: App,
    area: Rect,
}

impl Stage {
    fn new(fixture: &Fixture, task: &str, (width, height): (u16, u16), settings: UiSettings, display: Display) -> Self {
        // Each stage starts with nothing read and nothing drafted.
        let folders = fixture.statuses.iter().map(|status| fixture.places.task(&status.id));
        folders.chain([fixture.places.state.clone()]).for_each(|it| _ = std::fs::remove_file(it.join("drafts.json")));
        let mut model = Model::new(fixture.places.clone(), settings, display).unwrap();
        (model.zone, model.now, model.sandbox) =
            (jiff::tz::TimeZone::UTC, || MORNING + 5 * 3_600_000, "landlock".into());
        let area = Rect::new(0, 0, width, height);
        let mut app = App::new(model, area);
        if !task.is_empty() {
            app.select(task);
            app.tasks_changed(&fixture.statuses);
        }
        Self { app, area }
    }

    /// Draws, and finishes all that is being read. Commands and programs are never run.
    fn settle(&mut self) -> Buffer {
        loop {
            let (buffer, _) = self.app.draw(self.area);
            if self.finish_reading() == 0 {
                return buffer;
            }
        }
    }

    /// Gives the number of requests that there were.
    fn finish_reading(&mut self) -> usize {
        let requests = self.app.take_requests();
        let count = requests.len();
        for request in requests {
            if let Request::Load(job) = request {
                job()(&mut self.app);
            }
        }
        count
    }

    fn play(mut self, keys: &str) -> Buffer {
        for word in keys.split_whitespace() {
            self.settle();
            self.app.handle(match word.strip_prefix('\'') {
                Some(text) => Event::Paste(text.to_owned()),
                None => Event::Key(word.parse::<Key>().unwrap().into()),
            });
        }
        self.settle()
    }
}

/// With `marked`, reversed cells stand between « and ».
fn text(buffer: &Buffer, marked: bool) -> String {
    let mut text = String::new();
    for row in buffer.content.chunks(buffer.area.width.into()) {
        let (mut line, mut skip, mut reversed) = (String::new(), 0, false);
        for cell in row {
            if skip == 0 {
                let is_reversed = marked && cell.modifier.contains(Modifier::REVERSED);
                line.extend((std::mem::replace(&mut reversed, is_reversed) != is_reversed).then_some(if is_reversed {
                    '«'
                } else {
                    '»'
                }));
                line.push_str(&cell.symbol().replace(HOLE, " "));
                skip = cell.symbol().cell_width().max(1);
            }
            skip -= 1;
        }
        text += &format!("{}{}\n", line.trim_end(), if reversed { " »" } else { "" });
    }
    text
}

#[test]
fn every_screen_at_three_sizes_and_without_colour() {
    let fixture = Fixture::new();
    for (name, task, keys) in SCREENS {
        let play = |size, display| Stage::new(&fixture, task, size, UiSettings::default(), display).play(keys);
        let mut page = String::new();
        for size in [(40, 20), (80, 24), (200, 50)] {
            let (coloured, plain) = (play(size, COLOUR), play(size, Display { no_colour: true, ..COLOUR }));
            assert!(coloured.content.iter().any(|cell| cell.fg != Color::Reset), "{name}");
            assert!(plain.content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)), "{name}");
            assert_eq!(text(&coloured, false), text(&plain, false), "{name} loses something without colour");
            page += &format!("=== {}x{}\n{}", size.0, size.1, text(&coloured, false));
            if size.0 == 80 {
                page += &format!("=== 80x24, NO_COLOR\n{}", text(&plain, true));
            }
        }
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, page);
        });
    }
}

#[test]
fn ascii_leaves_no_symbol_of_the_interface() {
    let fixture = Fixture::new();
    for (name, task, keys) in SCREENS {
        let settings = UiSettings { ascii: true, ..UiSettings::default() };
        let shown = text(&Stage::new(&fixture, task, (120, 40), settings, COLOUR).play(keys), false);
        assert!(shown.chars().all(|c| c.is_ascii() || ('가'..='힣').contains(&c)), "{name}:\n{shown}");
    }
}

#[test]
fn below_the_smallest_size_a_notice_shows_and_no_key_acts() {
    let fixture = Fixture::new();
    let mut stage = Stage::new(&fixture, "cart", (29, 9), UiSettings::default(), COLOUR);
    assert!(text(&stage.settle(), false).starts_with("Too small"));
    stage.app.handle(Event::Key("X".parse::<Key>().unwrap().into()));
    stage.area = Rect::new(0, 0, 80, 24);
    assert!(!text(&stage.settle(), false).contains("Abort"));
    assert!(text(&stage.play("X"), false).contains("Abort"));
}

#[test]
fn hints_follow_rebinding_and_a_disabled_action_says_why() {
    let fixture = Fixture::new();
    let keys = [("approve".to_owned(), KeyList::One("f5".into()))].into();
    let stage = |task| {
        Stage::new(&fixture, task, (80, 24), UiSettings { keys: Clone::clone(&keys), ..UiSettings::default() }, COLOUR)
    };
    assert!(text(&stage("cart").play("3 a"), false).contains(" F5 approve "));
    assert!(text(&stage("cart").play("3 f5"), false).contains("Approve and commit"));
    assert!(text(&stage("login").play("f5"), false).contains("Cannot approve: gate `test` failed"));
    assert!(text(&stage("cart").play("y"), false).contains("Cannot accept: it is waiting on sign-off"));
}

#[test]
fn a_tree_is_approved_only_with_its_whole_diff_open() {
    let fixture = Fixture::new();
    let shown =
        |keys: &str| text(&Stage::new(&fixture, "cart", (80, 24), UiSettings::default(), COLOUR).play(keys), false);
    let code = shown("3 a").split_once(" to approve").unwrap().0.rsplit(' ').next().unwrap().replace("", " ");
    assert!(shown(&format!("3 a {code} enter")).contains("Committing"));
    assert!(shown("a").contains("Read the change, then press a"));
    assert!(shown("3 v 'lead enter a").contains("Cannot approve"));
    assert!(shown("3 v 'lead enter esc a").contains("Approve and commit"));
}

#[test]
fn the_first_frame_does_not_wait_for_a_long_journal() {
    let fixture = Fixture::new();
    let stage = || Stage::new(&fixture, "cart", (80, 24), UiSettings::default(), COLOUR);
    let (usual, journal) = (stage().settle(), fixture.places.journal("cart"));
    let padded = " ".repeat(1 << 20) + &std::fs::read_to_string(&journal).unwrap();
    std::fs::write(journal, padded).unwrap();

    let mut stage = stage();
    stage.app.handle(Event::Key("enter".parse::<Key>().unwrap().into()));
    let first = text(&stage.app.draw(stage.area).0, false);
    assert!(first.contains("Reading the task's journal") && first.contains("cart  sign-off"), "{first}");
    assert!(!first.contains("New task"), "{first}");
    assert_eq!(text(&stage.settle(), false), text(&usual, false));
}

#[test]
fn the_start_of_a_large_diff_shows_first_and_cannot_be_approved_alone() {
    let fixture = Fixture::with_lines_added(100_000);
    let mut stage = Stage::new(&fixture, "cart", (80, 40), UiSettings::default(), COLOUR);
    stage.app.handle(Event::Key("3".parse::<Key>().unwrap().into()));
    stage.app.draw(stage.area);
    stage.finish_reading();
    stage.app.handle(Event::Key("a".parse::<Key>().unwrap().into()));
    let first = text(&stage.app.draw(stage.area).0, false);
    assert!(first.contains("Reading the rest of the diff") && first.contains("M AGENTS.md"), "{first}");
    assert!(first.contains("Cannot approve") && !first.contains("A tests/cart.test.js"), "{first}");
    let whole = text(&stage.play("a"), false);
    assert!(whole.contains("6 files +100005 -3") && whole.contains("Approve and commit"), "{whole}");
}

#[test]
fn jamo_move_as_their_latin_keys_outside_text() {
    let fixture = Fixture::new();
    let shown =
        |keys: &str| text(&Stage::new(&fixture, "cart", (80, 24), UiSettings::default(), COLOUR).play(keys), false);
    assert_eq!(shown("4 ㅓ"), shown("4 j"));
    assert_ne!(shown("4 ㅓ"), shown("4"));
}

#[test]
fn random_keys_and_clicks_at_any_size_never_panic_or_reach_a_commit() {
    use crossterm::event::{KeyModifiers, MouseButton::Left, MouseEvent, MouseEventKind as Kind};
    let (fixture, mut random) = (Fixture::new(), fastrand::Rng::with_seed(7));
    let named =
        "enter enter enter esc esc esc tab shift-tab space up down left right pageup pagedown home end backspace";
    let single = "1234567333.[]:?/jjjkkhlgGnNaAxcJKfvz|+-W=<>{};dMiCbV".chars().map(String::from);
    let keys: Vec<Key> = named.split(' ').map(String::from).chain(single).map(|key| key.parse().unwrap()).collect();
    for round in 0..40 {
        let task = ["cart", "cart", "login", "export", "tax-a", ""][round % 6];
        let mut stage = Stage::new(&fixture, task, (80, 24), UiSettings::default(), COLOUR);
        for _ in 0..120 {
            let (column, row) = (random.u16(..stage.area.width), random.u16(..stage.area.height));
            let kind = [Kind::Down(Left), Kind::Down(Left), Kind::Drag(Left), Kind::ScrollDown, Kind::ScrollUp]
                [random.usize(..5)];
            match random.u8(..20) {
                0 => stage.area = Rect::new(0, 0, random.u16(1..60), random.u16(1..16)),
                1 | 2 => stage.area = Rect::new(0, 0, random.u16(30..210), random.u16(10..40)),
                3 => stage.app.handle(Event::Paste("붙여넣기\n\x1b[2J👩‍👩‍👧".into())),
                4..7 => stage.app.handle(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })),
                _ => stage.app.handle(Event::Key(keys[random.usize(..keys.len())].into())),
            }
            stage.finish_reading();
            let (buffer, _) = stage.app.draw(stage.area);
            assert!(!text(&buffer, false).contains("Committing"), "round {round} approved");
            assert!(buffer.content.iter().all(|cell| !cell.symbol().contains(|c: char| c.is_control() && c != HOLE)));
        }
    }
}

#[test]
fn the_page_of_keys_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let page = std::fs::read_to_string(path).unwrap();
    let current = page.split("\n## Everywhere").next().unwrap().to_owned()
        + &Keymap::new(&Default::default()).unwrap().markdown();
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        std::fs::write(path, &current).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), current, "run this test with INSTA_UPDATE=always");
}
