"""What a person can do about each stop that is the same in any repository."""

from devloop.publish.errors import Cause

ADVICE: dict[Cause, str] = {
    "rule": "The repository refused the push, for the reason below.",
    "checked_out": "The branch is checked out, and moving it would disturb files that may be in use. "
    "Commit or put aside any changes there; if it is a devloop/ branch, switch to another.",
    "rewritten": "Someone took commits off the branch, and DevLoop doesn't bring them back "
    "unasked. On /resume it merges what is there now and pushes all that is missing on top, those commits included.",
    "unrelated": "The project's branch now holds commits that share no history with it, so they can't be merged, "
    "and DevLoop never overwrites them. Put the branch back as it was.",
    "tag_taken": "The repository already has a tag of the same name with other content, and DevLoop never moves a "
    "tag. Delete that tag, after keeping it under another name if you need it.",
    "no_base": "The branch that this project starts from is gone. Create it again.",
    "unreadable": "DevLoop can't take in what was pushed to the repository, for the reason below.",
    "ended": "The project has ended, so people's newer commits are no longer merged and tested, and DevLoop never "
    "overwrites them. Its own last commits are kept in DevLoop's data folder, and under its tags if this repository "
    "takes them.",
}
