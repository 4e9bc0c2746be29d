//! What a person does in the interface, using only what the screen says.

use crate::support::{ENTER, Terminal};

impl Terminal {
    /// Presses a key once the footer offers it for this.
    #[track_caller]
    pub fn press(&self, key: &str, word: &str) {
        let hint = format!(" {key} {word}");
        self.until(&format!("the footer to offer `{hint}`"), |it| it.footer().contains(&hint).then_some(()));
        self.send(match key {
            "Enter" => ENTER,
            "Esc" => crate::support::ESC,
            "Space" => " ",
            "→" => "\x1b[C",
            "Tab" => "\t",
            "Ctrl-\\" => crate::support::FOCUS_KEY,
            key => key,
        });
    }

    pub fn footer(&self) -> String {
        self.text().trim_end().lines().last().unwrap_or_default().to_owned()
    }

    /// Runs an action from the palette.
    #[track_caller]
    pub fn run(&self, action: &str) {
        self.send(":");
        self.wait_for("Actions");
        self.send(format!("{action}{ENTER}"));
    }

    #[track_caller]
    pub fn new_task(&self, goal: &str) {
        self.send("n");
        self.wait_for("New task");
        self.paste(goal);
        self.press("Enter", "start");
        self.wait_until_gone("New task");
    }

    /// From the Live screen, once the task waits for sign-off.
    #[track_caller]
    pub fn open_sign_off(&self) {
        self.press("Enter", "review");
        self.wait_for("Sign-off");
    }

    /// The digits that the approval dialog asks for.
    #[track_caller]
    pub fn approval_code(&self) -> String {
        self.until("the approval dialog", |it| {
            Some(it.text().split_once(" to approve")?.0.rsplit_once("Type ")?.1.to_owned())
        })
    }

    /// From the sign-off screen. It returns once the commit has been made.
    #[track_caller]
    pub fn approve(&self) {
        self.press("a", "approve");
        self.send(self.approval_code());
        self.press("Enter", "approve");
        self.until("the commit", |it| {
            let text = it.text();
            (text.contains(" 2 Live ") && !text.contains("Approve and commit") && !text.contains("Sign-off"))
                .then_some(())
        });
    }
}
