//! Why a launch is not the first: notes to it, a merge's conflicts, and what failed last time.

use super::cut;
use super::page::Page;
use crate::engine::{Duty, Ending, Failure, Flag, GateOutcome, GateResult, Seat, USER};
use crate::text::short;

/// For the output of all failed gates together.
const OUTPUT_ROOM: usize = 6_000;
const SCREEN_ROOM: usize = 1_500;
const NOTE_ROOM: usize = 4_000;

impl Page<'_> {
    pub fn notes(&mut self) {
        for (index, note) in self.task.notes_for(self.order).enumerate() {
            self.section(format_args!("A note from the {}", note.by), "");
            if note.by == USER {
                self.say(&note.text);
            } else {
                self.quote(&note.text, NOTE_ROOM, &format!("note-{}.md", index + 1));
            }
        }
    }

    pub fn conflicts(&mut self) {
        let Some(merging) = self.task.merging.as_ref().filter(|_| self.task.has_conflicts()) else { return };
        let (commit, paths) = (short(&merging.base.commit), cut::few(&merging.conflicts, 40));
        self.section(
            "Merge conflicts",
            format_args!("The base moved on to {commit} and was merged, with conflicts in {paths}."),
        );
        if !self.task.scope(self.order).is_read_only() {
            self.say(
                "Resolve any that remain by editing the files. Keep the intent of both sides, and leave no marker.",
            );
        }
    }

    pub fn failure(&mut self) {
        let task = self.task;
        let tries = match self.order.duty.seat() {
            Seat::Step => &task.steps[self.order.step].tries,
            seat => task.tries(seat),
        };
        let Some(failure) = tries.failure.as_ref().filter(|_| self.order.duty != Duty::Talk) else { return };
        let title = "Why the last try failed";
        // Roles that run side by side share their tries, but not their evidence.
        let own = |number: &u32| task.launch(*number).filter(|launch| launch.order.role == self.order.role);
        match failure {
            Failure::Gates(results) => {
                self.section(title, "");
                results.iter().for_each(|result| self.gate_result(result, OUTPUT_ROOM / results.len()));
            }
            Failure::Flag(number) => {
                if let Some(flag) = own(number).and(task.flags.iter().find(|flag| flag.launch == *number)) {
                    self.section(title, "");
                    self.flag(flag);
                    self.say("If the work cannot be done without that, hand off `blocked` and say why.");
                }
            }
            Failure::NoHandoff(number) => match own(number).and_then(|launch| launch.ending()) {
                Some(Ending::Exited { code, screen }) => {
                    self.section(title, format_args!("The agent exited with code {code} and no handoff."));
                    self.say(cut::fenced(cut::tail(screen.trim_end(), SCREEN_ROOM)));
                }
                Some(Ending::TimedOut) => self.section(title, "It ran past the step's time limit with no handoff."),
                Some(Ending::Unavailable { .. } | Ending::Interrupted) | None => {}
            },
            Failure::Blocked(number) => {
                if let Some(handoff) = own(number).and_then(|launch| launch.handoff()) {
                    self.section(title, "You handed off `blocked`:");
                    self.quote(&handoff.summary, NOTE_ROOM, "blocked.md");
                }
            }
            Failure::NoBrief => self.section(title, "The handoff had no `brief`, and no file had changed."),
        }
    }

    pub fn flag(&mut self, flag: &Flag) {
        let listed = cut::bullets(flag.violations.iter().map(|it| format!("{}: {}", it.path, it.why)));
        let patch = self.places.flag_patch(self.task.id(), flag.launch);
        let path = self.attach(&format!("undone-{}.patch", flag.launch), &listed, Some(patch));
        self.say(format_args!("These changes by the {} were out of scope, and were undone (see {path}):", flag.role));
        self.quote(&listed, SCREEN_ROOM, &format!("undone-{}.md", flag.launch));
    }

    fn gate_result(&mut self, result: &GateResult, room: usize) {
        let what = match result.outcome {
            GateOutcome::Green => "passed, but at this step it must fail",
            GateOutcome::Red => "failed",
            GateOutcome::TimedOut => "ran past its time limit",
            GateOutcome::Broken => "could not run",
        };
        let log = self.places.gate_log(self.task.id(), &result.name, &result.tree);
        let path = self.attach(&format!("gate-{}.log", result.name), &result.output, Some(log));
        self.say(format_args!("The gate {} {what}. Its whole output is in {path}", result.name));
        self.say(cut::fenced(cut::tail(result.output.trim_end(), room)));
    }
}
