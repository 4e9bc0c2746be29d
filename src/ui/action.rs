//! The action table. Dispatch, the footer, help, the palette, rebinding and `docs/keys.md` all read it.

macro_rules! actions {
    ($($group:ident { $($action:ident $name:literal [$($key:literal),*] $about:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Action {
            $($($action,)*)*
        }

        /// In the order of [`Action`].
        pub const TABLE: &[Entry] = &[
            $($(Entry { action: Action::$action, group: Group::$group, name: $name, keys: &[$($key),*], about: $about },)*)*
        ];
    };
}

pub struct Entry {
    pub action: Action,
    pub group: Group,
    /// As `[ui.keys]` spells it.
    pub name: &'static str,
    pub keys: &'static [&'static str],
    pub about: &'static str,
}

/// Where an action works. A screen's own keys come before the shared ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Everywhere,
    Move,
    Task,
    Project,
    Live,
    Review,
    Issues,
    Timeline,
    Compare,
    Reading,
    Form,
}

actions! {
    Everywhere {
        Focus "focus" ["ctrl-\\"] "Move the keyboard between the agent and Tenon",
        NextNeed "next-need" ["."] "Go to the next thing that needs you",
        New "new" ["n"] "Start a task",
        Tasks "tasks" ["1"] "Show all tasks",
        Live "live" ["2"] "Show the task's panes",
        Review "review" ["3"] "Show the task's diff",
        Issues "issues" ["4"] "Show the task's issues",
        Timeline "timeline" ["5"] "Show the task's timeline",
        Reports "reports" ["6"] "Show the reports",
        Memory "memory" ["7"] "Search team memory",
        PreviousTask "previous-task" ["["] "Go to the previous task",
        NextTask "next-task" ["]"] "Go to the next task",
        Palette "palette" [":"] "List every action",
        Help "help" ["?"] "List the keys",
        Redraw "redraw" ["ctrl-l"] "Draw the whole screen again",
        Back "back" ["esc"] "Go back",
        Close "close" ["q"] "Close this; on a main screen, detach",
        Detach "detach" ["ctrl-c"] "Detach, and leave the agents running",
    }
    Move {
        Up "up" ["up", "k"] "Move up",
        Down "down" ["down", "j"] "Move down",
        Left "left" ["left", "h"] "Move left",
        Right "right" ["right", "l"] "Move right",
        PageUp "page-up" ["pageup", "ctrl-u"] "Move a page up",
        PageDown "page-down" ["pagedown", "ctrl-d"] "Move a page down",
        Top "top" ["home", "g"] "Go to the top",
        Bottom "bottom" ["end", "G"] "Go to the bottom",
        NextPanel "next-panel" ["tab"] "Go to the next panel",
        PreviousPanel "previous-panel" ["shift-tab"] "Go to the previous panel",
        Open "open" ["enter"] "Open what is selected",
        Filter "filter" ["/"] "Filter or search",
        Copy "copy" ["Y"] "Copy what is selected or shown",
    }
    Task {
        Approve "approve" ["a"] "Approve the tree and commit it",
        ApproveAndLand "approve-and-land" ["A"] "Approve the tree, commit it and land it",
        Reject "reject" ["x"] "Reject, with feedback",
        Accept "accept" ["y"] "Accept the step's work as it stands",
        Retry "retry" ["r"] "Try again",
        Send "send" ["s"] "Send the work back to a step",
        Waive "waive" ["w"] "Waive a gate, with a reason",
        Pause "pause" ["p"] "Pause the task",
        Resume "resume" ["P"] "Resume the task",
        Amend "amend" ["m"] "Amend the goal",
        Allow "allow" ["O"] "Allow a path, and restore what was undone there",
        Talk "talk" ["t"] "Talk with the lead",
        Land "land" ["L"] "Land the commit in its base",
        Compare "compare" ["C"] "Compare the task with its rivals",
        Details "details" ["i"] "Show the goal, and why the task stopped",
        Shell "shell" ["!"] "Open a shell in the worktree",
        Refresh "refresh" ["R"] "Take in your own edits, and gate them",
        Show "show" ["S"] "Show the task as one Markdown page",
        Abort "abort" ["X"] "Abort the task",
    }
    Project {
        Theme "theme" [] "Switch the theme",
        Layout "layout" ["="] "Switch the layout",
        Reload "reload" [] "Read the config again",
        Init "init" [] "Write .tenon/ for this repository",
        Check "check" [] "Check all config",
        Doctor "doctor" [] "Test the machine and the agent CLIs",
        Clean "clean" [] "Remove what is safely finished",
        Ingest "ingest" [] "Read the logs into team memory",
        ExportCsv "export-csv" [] "Save the report as CSV",
        Run "run" [] "Run any tenon command",
        Stop "stop" ["Q"] "Stop the server and every agent",
    }
    Live {
        Zoom "zoom" ["z"] "Zoom the pane",
        History "history" ["b"] "Scroll, search and copy the pane's history",
        Select "select" ["space"] "In the history, begin or drop a selection",
        SelectLines "select-lines" ["V"] "In the history, select whole lines",
        Prompt "prompt" ["v"] "Show the pane's prompt, with its size",
        Narrower "narrower" ["<"] "Make the first column narrower",
        Wider "wider" [">"] "Make the first column wider",
        SendKey "send-key" [] "Send the focus key to the agent",
    }
    Review {
        MarkRead "mark-read" ["space"] "Mark the file as read, and go to the next",
        Comment "comment" ["c"] "Comment on the line; an empty comment is removed",
        NextHunk "next-hunk" ["}"] "Go to the next hunk",
        PreviousHunk "previous-hunk" ["{"] "Go to the previous hunk",
        NextFile "next-file" ["J", ")"] "Go to the next file",
        PreviousFile "previous-file" ["K", "("] "Go to the previous file",
        NextNote "next-note" [";"] "Go to the next finding or comment",
        GoToFile "go-to-file" ["f"] "Go to a file by name",
        Range "range" ["v"] "Choose the changes: all, since your last look, the lead's, yours",
        SideBySide "side-by-side" ["|"] "Show old and new side by side, or in one column",
        FileList "file-list" ["z"] "Show or hide the file list",
        MoreContext "more-context" ["+"] "Show more lines around each change",
        LessContext "less-context" ["-"] "Show fewer lines around each change",
        Whitespace "whitespace" ["W"] "Hide or show changes to whitespace",
        Edit "edit" ["e"] "Open the file in your editor, at the line",
        Viewer "viewer" ["o"] "Open the diff in your own viewer",
        Why "why" ["b"] "Ask team memory why the line is as it was",
    }
    Issues {
        Take "take" ["space"] "Make the finding an issue, or reopen the issue",
        Dismiss "dismiss" ["d"] "Dismiss the finding or close the issue, with a reason",
        Merge "merge" ["M"] "Merge the finding into an issue",
        AddIssue "add-issue" ["+"] "Add an issue",
        ShowState "show-state" ["f"] "Show all, only open or only settled entries",
        EditIssue "edit-issue" ["e"] "Open the file in your editor, at the line",
        Export "export" ["E"] "Save the list as Markdown",
    }
    Timeline {
        AllEvents "all-events" ["f"] "Show every event of the journal",
    }
    Compare {
        Adopt "adopt" ["space"] "Adopt this rival, and abort the others",
    }
    Reading {
        NextMatch "next-match" ["n"] "Go to the next match",
        PreviousMatch "previous-match" ["N"] "Go to the previous match",
    }
    Form {
        Submit "submit" ["enter"] "Go ahead",
        Cancel "cancel" ["esc", "ctrl-c"] "Cancel; what you wrote is kept as a draft",
        NextField "next-field" ["tab"] "Go to the next field",
        PreviousField "previous-field" ["shift-tab"] "Go to the previous field",
        NewLine "new-line" ["ctrl-j", "shift-enter", "alt-enter"] "Begin a new line",
        EditText "edit-text" ["ctrl-g"] "Write the text in your editor",
    }
}

impl Action {
    pub fn entry(self) -> &'static Entry {
        &TABLE[self as usize]
    }

    pub fn group(self) -> Group {
        self.entry().group
    }
}

impl Group {
    pub const SHARED: [Self; 4] = [Self::Task, Self::Everywhere, Self::Project, Self::Move];

    pub fn actions(self) -> impl Iterator<Item = Action> {
        TABLE.iter().filter(move |entry| entry.group == self).map(|entry| entry.action)
    }

    /// Actions of the two groups can be on offer at once.
    pub fn meets(self, other: Self) -> bool {
        let anywhere = |group| Self::SHARED.contains(&group) || group == Self::Reading;
        self == other || (self != Self::Form && other != Self::Form && (anywhere(self) || anywhere(other)))
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Everywhere => "Everywhere",
            Self::Move => "Moving",
            Self::Task => "The selected task",
            Self::Project => "The project",
            Self::Live => "Live",
            Self::Review => "Review",
            Self::Issues => "Issues",
            Self::Timeline => "Timeline",
            Self::Compare => "Comparing rivals",
            Self::Reading => "After a search",
            Self::Form => "Forms",
        }
    }
}
